/* Culprits that have finished, or disconnected, by the time of the capture. The server's ring of statements has them.
 */
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "diagnosis/past.h"
#include "snapshot/sql.h"

enum { RECENT_SECONDS = 15 };
static const double LONG_SECONDS = 0.8;

static double started(const Table *statements, size_t row) {
    return timestamp_parse(table_get(statements, row, "ts"));
}

static double lasted(const Table *statements, size_t row) {
    return table_number(statements, row, "duration_us") / 1e6;
}

static Process process_of(const Table *statements, size_t row) {
    return (Process){.id = table_id(statements, row, "connection_id"),
                     .user = table_get(statements, row, "user"),
                     .host = table_get(statements, row, "host"),
                     .sql = table_get(statements, row, "sql"),
                     .seconds = lasted(statements, row)};
}

static bool is_long_and_ended_within(const Table *statements, size_t row, double from, double to) {
    double end = lasted(statements, row) >= LONG_SECONDS ? started(statements, row) + lasted(statements, row) : NAN;
    return end >= from && end <= to && !table_id(statements, row, "nesting") &&
           !sql_has_word(table_get(statements, row, "sql"), "sleep|get_lock");
}

/* When the thread let go of what it took at `row`, in a transaction or by LOCK. NAN if that is not in the ring. */
static double released_at(const Table *statements, size_t row) {
    for (size_t later = row + 1; later < statements->row_count; later++)
        if (text_equal(table_get(statements, later, "thread_id"), table_get(statements, row, "thread_id")) &&
            text_among(table_get(statements, later, "event_name"),
                       "commit|rollback|xa_commit|xa_rollback|unlock_tables|Quit"))
            return started(statements, later);
    return NAN;
}

/* A client that is cut off leaves no last event, so a thread with nothing after it may have let go at any time. */
static bool has_left_silently(const Scene *scene, const Table *statements, size_t row) {
    return !scene_connection(scene, table_id(statements, row, "connection_id"));
}

/* The holder took its lock quickly, before the waiter began, and let go just as the waiter ended. */
static size_t holder_for(const Scene *scene, const Table *statements, size_t waiter) {
    enum { CANDIDATES_MAX = 200 };
    Label table = sql_first_table(table_get(statements, waiter, "sql"));
    double end = started(statements, waiter) + lasted(statements, waiter);
    size_t silent = TABLE_NONE;
    for (size_t row = waiter, tried = 0; row-- > 0 && tried < CANDIDATES_MAX;) {
        const char *sql = table_get(statements, row, "sql");
        bool locks = ((sql_locks_rows(sql) || sql_starts_with(sql, "lock")) && sql_mentions(sql, table.text)) ||
                     statement_takes_global_lock(sql);
        if (!locks || lasted(statements, row) >= LONG_SECONDS)
            continue;
        tried++;
        double released = released_at(statements, row);
        if (fabs(released - end) < 0.5)
            return row;
        if (isnan(released) && silent == TABLE_NONE && has_left_silently(scene, statements, row))
            silent = row;
    }
    return silent;
}

static size_t first_long(const Table *statements, double from, double to, size_t *count) {
    size_t first = TABLE_NONE;
    *count = 0;
    for (size_t row = 0; row < table_rows(statements); row++)
        if (is_long_and_ended_within(statements, row, from, to) && (*count)++ == 0)
            first = row;
    return first;
}

Process departed_lock_holder(const Scene *scene, double from, double to) {
    const Table *statements = scene_table(scene, "statements");
    size_t count = 0, waiter = first_long(statements, from, to, &count);
    return process_of(statements, count ? holder_for(scene, statements, waiter) : TABLE_NONE);
}

static void report_holder(const Scene *scene, Findings *findings, const Process *holder, size_t victims,
                          double waited) {
    const char *kind = statement_takes_global_lock(holder->sql) ? "global_lock"
                       : sql_locks_rows(holder->sql)            ? "row_lock"
                                                                : "metadata_lock";
    Finding *finding = finding_add(findings, scene, kind, WEIGHT_SYMPTOM, "");
    finding->likely = true;
    finding->victims = (double)victims;
    finding_blame(finding, holder);
    finding_say(finding, "It is over: %s waited up to %s, likely for a lock held by %s.",
                label_count((double)victims, "statement").text, label_duration(waited).text,
                phrase_departed(scene, holder).text);
    finding_set_sql(finding, "it ran", holder->sql);
}

static void report_heavy(const Scene *scene, Findings *findings, const Table *statements, size_t row, size_t count) {
    Process process = process_of(statements, row);
    const char *kind = table_id(statements, row, "sort_passes") ? "sort"
                       : table_id(statements, row, "no_index")  ? "full_scan"
                                                                : "thread_storm";
    Finding *finding = finding_add(findings, scene, kind, WEIGHT_SYMPTOM, "");
    finding->likely = true;
    finding_blame(finding, &process);
    finding_say(finding, "It is over: %s just ended. The first came from %s, took %s and examined %s.",
                label_count((double)count, "long statement").text, phrase_departed(scene, &process).text,
                label_duration(process.seconds).text,
                label_count(table_number(statements, row, "rows_examined"), "row").text);
    finding_set_sql(finding, "it ran", process.sql);
}

void diagnose_departed(Scene *scene, Findings *findings) {
    const Table *statements = scene_table(scene, "statements");
    double now = timestamp_parse(snapshot_meta(scene->snapshot, "ts"));
    size_t count = 0, first = first_long(statements, now - RECENT_SECONDS, now + 1, &count);
    if (!count || findings_have(findings, "row_lock|metadata_lock|global_lock|thread_storm|full_scan|sort|stall"))
        return;
    Process holder = process_of(statements, holder_for(scene, statements, first));
    if (holder.sql)
        report_holder(scene, findings, &holder, count, lasted(statements, first));
    else if (scene_fired(scene, "running_threads|cpu|response_time|temp_files|memory"))
        report_heavy(scene, findings, statements, first, count);
}
