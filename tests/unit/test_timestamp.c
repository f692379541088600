#include "tests/unit/support.h"

#include "base/timestamp.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

/* As typed on Monday 2026-10-05 at 10:00 UTC. */
static const char *resolved(const char *text) {
    double time = timestamp_parse_typed(text, SUNDAY + DAY + 10 * HOUR);
    return isnan(time) ? "refused" : formatted("%s", timestamp_rfc3339(time).text);
}

TEST(times_are_read_as_people_type_them) {
    static const char *const CASES[][2] = {
        {"2026-10-04 23:48", "2026-10-04T21:48:00.000Z"},
        {"2026-12-04 23:48:03", "2026-12-04T22:48:03.000Z"},
        {"2026-10-04", "2026-10-03T22:00:00.000Z"},
        {"2026-10-04T23:48:03.012Z", "2026-10-04T23:48:03.012Z"},
        {"2026-10-04t23:48:03z", "2026-10-04T23:48:03.000Z"},
        {"2026-10-04T23:48:03+05:30", "2026-10-04T18:18:03.000Z"},
        {"2026-10-04 23:48 -0700", "2026-10-05T06:48:00.000Z"},
        {"2026-10-04 23:48 UTC", "2026-10-04T23:48:00.000Z"},
        {"2026-10-04T23-48-03Z", "2026-10-04T23:48:03.000Z"},
        {"9:05", "2026-10-05T07:05:00.000Z"},
        {"23:48", "2026-10-04T21:48:00.000Z"},
        {"11:00Z", "2026-10-04T11:00:00.000Z"},
        {"Sun 23:48", "2026-10-04T21:48:00.000Z"},
        {"tuesday 08:00", "2026-09-29T06:00:00.000Z"},
        {"Mon 11:59", "2026-10-05T09:59:00.000Z"},
        {"Mon 12:01", "2026-09-28T10:01:00.000Z"},
        {"10m ago", "2026-10-05T09:50:00.000Z"},
        {"1.5 hours ago", "2026-10-05T08:30:00.000Z"},
        {"now", "2026-10-05T10:00:00.000Z"},
    };
    set_time_zone(BERLIN);
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(resolved(CASES[i][0]), CASES[i][1]);
}

TEST(what_is_no_time_is_refused) {
    static const char *const TEXTS[] = {"",
                                        "soon",
                                        "10m",
                                        "m ago",
                                        "10 parsecs ago",
                                        "25:00",
                                        "23:61",
                                        "Sun",
                                        "2026-02-30 10:00",
                                        "04/10/2026",
                                        "26-10-04",
                                        "26-10-04 10:00",
                                        "12-10-04",
                                        "2026-10-04 23:48 CEST",
                                        "2026-10-04T"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        assert_string_equal(formatted("%s: %s", TEXTS[i], resolved(TEXTS[i])), formatted("%s: refused", TEXTS[i]));
}

TEST(a_weekday_before_a_change_of_daylight_saving_keeps_its_own_offset) {
    set_time_zone(BERLIN);
    assert_near(timestamp_parse_typed("Sat 12:00", timestamp_parse("2026-10-26T10:00Z")),
                timestamp_parse("2026-10-24T10:00Z"));
}

TEST(written_times_read_back_to_the_millisecond) {
    set_time_zone(BERLIN);
    assert_string_equal(timestamp_rfc3339(SUNDAY - 0.0004).text, "2026-10-04T00:00:00.000Z");
    for (int i = 0; i < 2000; i++) {
        double time = random_between(0, 4e9) + random_between(0, 1);
        assert_near(timestamp_parse(timestamp_rfc3339(time).text), time);
    }
}
