/* Connections that run out, and logins that do not finish. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/crowd.h"
#include "diagnosis/past.h"

enum { NEARLY_FULL_PERCENT = 95, STUCK_LOGINS = 5 };

void diagnose_logins(Scene *scene, Findings *findings) {
    Crowd crowd = {0};
    size_t stuck = 0;
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++) {
        if (process_is_logging_in(&one->process)) {
            crowd_add(&crowd, &one->process, BY_ACCOUNT);
            stuck += one->process.seconds >= 2;
        }
    }
    crowd_sort(&crowd);
    /* Some versions give such a connection no time, so a pile that the samples saw too also counts. */
    size_t rows = table_rows(scene->history);
    bool lasting = table_number(scene->history, rows - 2, "logins_pending") >= STUCK_LOGINS &&
                   scene_latest(scene, "logins_pending") >= STUCK_LOGINS;
    if (crowd.count >= STUCK_LOGINS && (stuck >= STUCK_LOGINS || lasting || scene_pressed(scene, "connections"))) {
        const Process *longest = &crowd.groups->members->process;
        Finding *finding = finding_add(
            findings, scene, "login_stall", WEIGHT_CAUSE,
            4 * crowd.count >= scene->count ? "connections|running_threads|unresponsive|response_time" : "");
        finding->victims = (double)crowd.count;
        finding->likely = true;
        finding_blame(finding, longest);
        finding_say(finding,
                    "%zu connections are stuck before authentication, %zu of them from %s, such as %ju (state: %s). ",
                    crowd.count, crowd.groups->size, text_or(process_host(longest).text, "one host"),
                    (uintmax_t)longest->id, text_or(longest->state, "none"));
        bool resolves = !text_equal(table_lookup(scene_table(scene, "variables"), "skip_name_resolve"), "ON");
        finding_say(finding, resolves ? "The likely cause is slow DNS, or clients that connect and send nothing."
                                      : "The likely cause is clients that connect and send nothing.");
        buffer_add(&finding->hint, resolves ? "Check reverse DNS for that host; skip_name_resolve avoids the lookups."
                                            : "A lower connect_timeout drops them sooner.");
    }
    crowd_free(&crowd);
}

static double connection_limit(const Scene *scene) {
    double limit = text_number(table_lookup(scene_table(scene, "variables"), "max_connections"));
    return isnan(limit) ? scene_latest(scene, "max_connections") : limit;
}

static void describe_account(const Scene *scene, Finding *finding, const Group *group) {
    size_t idle = 0;
    const Process *example = &group->members->process;
    for (const Person *one = group->members + group->size; one-- > group->members;) {
        idle += process_is_idle(&one->process);
        example = process_is_idle(&one->process) && !scene_connection(scene, one->process.id)->in_transaction
                      ? &one->process
                      : example;
    }
    bool leak = 2 * idle > group->size;
    example = leak ? example : &group->members->process;
    finding_blame(finding, example);
    finding_say(finding, " %s@%s holds %zu, %zu of them idle%s Connection %ju has been %s longest, for %s.",
                text_or(example->user, "?"), process_host(example).text, group->size, idle,
                leak ? ": a leak, or a pool that is too large." : ".", (uintmax_t)example->id,
                leak ? "idle" : "running", label_duration(example->seconds).text);
    finding_set_sql(finding, "it runs", example->sql);
    finding_end_connection(finding, scene, scene_connection(scene, example->id));
    buffer_separate(&finding->cost, "; ");
    buffer_printf(&finding->cost, "one of %zu, so restart or cap that client", group->size);
}

void diagnose_connections(Scene *scene, Findings *findings) {
    double limit = connection_limit(scene), threshold = scene_threshold(scene, "connections");
    double used = text_number(table_lookup(scene_table(scene, "global_status"), "Threads_connected"));
    if (!(100 * used > limit * (isnan(threshold) ? NEARLY_FULL_PERCENT : threshold)) &&
        !scene_fired(scene, "connections"))
        return;
    Crowd crowd = {0};
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++)
        if (one->process.user && !process_is_system(&one->process) && !process_is_logging_in(&one->process) &&
            !one->is_victim)
            crowd_add(&crowd, &one->process, BY_ACCOUNT);
    crowd_sort(&crowd);
    double refused = 0;
    for (size_t row = 0; row < table_rows(scene->history); row++)
        refused += fmax(0, table_number(scene->history, row, "refused_connects"));
    Finding *finding = finding_add(findings, scene, "connections", WEIGHT_SYMPTOM, "connections|unresponsive");
    finding->victims = refused;
    finding_say(finding, "%.0f of %.0f connections are in use",
                isnan(used) ? scene_latest(scene, "threads_connected") : used, limit);
    finding_say(finding, "%s.",
                refused > 0 ? label_format(", and %s refused", label_count(refused, "login").text).text : "");
    /* An ordinary pool beside a pile-up is not what filled the server. */
    if (crowd.count && (3 * crowd.groups->size >= scene->count || 2 * crowd.count > scene->count))
        describe_account(scene, finding, crowd.groups);
    crowd_free(&crowd);
}
