/* The latch that everyone wants, and who likely holds it. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/finding.h"

enum { SEMAPHORE_PILE = 10, SEMAPHORE_LONG_SECONDS = 10 };

/* The row of the latch with the most waiters. */
static size_t hottest_latch(const Table *waits, size_t *waiters) {
    size_t hottest = 0, column = table_column(waits, "latch");
    *waiters = 0;
    for (size_t row = 0; row < table_rows(waits) && row < 200; row++) {
        size_t same = 0;
        for (size_t other = 0; other < table_rows(waits); other++)
            same += text_equal(table_cell(waits, row, column).text, table_cell(waits, other, column).text);
        if (same > *waiters) {
            hottest = row;
            *waiters = same;
        }
    }
    return hottest;
}

/* Latches name threads by numbers that are no connection's id. But the holder began before those that wait for it. */
static const Connection *longest_statement(const Scene *scene) {
    const Connection *longest = NULL;
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++)
        if (process_is_working(&one->process) && one->in_transaction && !process_is_dozing(&one->process) &&
            !connection_is_waiting(one) && (!longest || one->process.seconds > longest->process.seconds))
            longest = one;
    return longest;
}

void diagnose_semaphores(Scene *scene, Findings *findings) {
    const Table *waits = scene_table(scene, "semaphores");
    double longest = 0;
    for (size_t row = 0; row < table_rows(waits); row++)
        longest = fmax(longest, table_number(waits, row, "seconds"));
    bool piled = table_rows(waits) >= SEMAPHORE_PILE && longest >= 1;
    if (!table_rows(waits) || !(piled || longest >= SEMAPHORE_LONG_SECONDS || scene_pressed(scene, "semaphore_waits")))
        return;
    size_t waiters = 0, hottest = hottest_latch(waits, &waiters);
    Finding *finding =
        finding_add(findings, scene, "semaphore", WEIGHT_CAUSE, "semaphore_waits|running_threads|response_time");
    finding->victims = (double)waits->row_count;
    finding_say(finding, "%zu of %s wait for one latch, at %s: %s. The longest wait is %s.", waiters,
                label_count((double)waits->row_count, "waiting thread").text,
                text_or(table_get(waits, hottest, "waited_at"), "?"), text_or(table_get(waits, hottest, "latch"), "?"),
                label_duration(longest).text);
    const Connection *holder = longest_statement(scene);
    if (holder) {
        finding->likely = true;
        finding_say(finding, " Connection %s has run longest, and is the likely holder.",
                    phrase_who(&holder->process).text);
        finding_blame(finding, &holder->process);
        finding_set_sql(finding, "it runs", holder->process.sql);
        finding_end_statement(finding, holder);
    }
}
