/* Old transactions: for their age, and for the purge that they hold back. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "diagnosis/past.h"

enum { OLDEST_LISTED = 10, SQL_LIMIT = 1024, LONG_REPORTED = 3, HISTORY_WORTH_A_FINDING = 1000000 };

typedef struct {
    const Connection *connection;
    double age;       /* of the transaction or of its read view */
    uint64_t horizon; /* of its read view, if the server tells */
} Ranked;

static int oldest_first(const void *a, const void *b) {
    return COMPARE(((const Ranked *)b)->age, ((const Ranked *)a)->age);
}

static bool is_to_be_killed(const Scene *scene, const Connection *connection) {
    return scene_meta_lists(scene, "kill_candidates", connection->process.id);
}

static Ranked *long_transactions(const Scene *scene, size_t *count) {
    Ranked *found = NULL;
    double threshold = scene_threshold(scene, "long_transaction");
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++)
        if (one->in_transaction && (one->age > threshold || is_to_be_killed(scene, one)))
            *ARRAY_ADD(found, *count) = (Ranked){one, one->age, 0};
    array_sort(found, *count, sizeof *found, oldest_first);
    return found;
}

Table *long_transactions_table(const Scene *scene) {
    size_t count = 0;
    Ranked *oldest = long_transactions(scene, &count);
    Table *table =
        count ? table_new("long_transactions", "id user host age_seconds command rows_modified rows_locked sql") : NULL;
    for (size_t i = 0; i < count && i < OLDEST_LISTED; i++) {
        const Connection *one = oldest[i].connection;
        Past past = past_of(scene, one);
        size_t row = TABLE_ADD(table, label_id(one->process.id).text, one->process.user, one->process.host);
        table_set_number(table, row, "age_seconds", one->age);
        table_set(table, row, "command", one->process.command);
        table_set_number(table, row, "rows_modified", one->rows_modified);
        table_set_number(table, row, "rows_locked", one->rows_locked);
        table_set_cut(table, row, "sql", past.count ? past.statements[past.count - 1] : NULL, SQL_LIMIT);
        past_free(&past);
    }
    if (count > OLDEST_LISTED)
        table_set_status(table, STATUS_TRUNCATED, "the %d oldest of %zu", OLDEST_LISTED, count);
    free(oldest);
    return table;
}

static void report_long(const Scene *scene, Findings *findings, const Connection *one, size_t unreported) {
    Finding *finding =
        finding_add(findings, scene, "long_transaction", WEIGHT_BACKGROUND,
                    is_to_be_killed(scene, one) ? "transaction_kill|long_transaction" : "long_transaction");
    finding->weight += is_to_be_killed(scene, one);
    finding_blame(finding, &one->process);
    if (one->process.id)
        finding_say(finding, "Connection %s has had a transaction open for %s", phrase_who(&one->process).text,
                    label_duration(one->age).text);
    else
        finding_say(finding, "Prepared XA transaction %ju has been open for %s", (uintmax_t)one->trx_id,
                    label_duration(one->age).text);
    finding_say(finding, ", with %s modified and %.0f locked.", label_count(one->rows_modified, "row").text,
                one->rows_locked);
    if (one->process.command)
        finding_say(finding, " It is %s.", process_is_idle(&one->process) ? "idle" : "running a statement");
    if (unreported)
        finding_say(finding, " %zu more %s too old: see long_transactions.", unreported,
                    unreported == 1 ? "is" : "are");
    finding_end_connection(finding, scene, one);
    past_explain(scene, one,
                 &(LockClue){.holding = one->rows_locked > 0 || one->rows_modified > 0 ? HOLDS_ROW : HOLDS_VIEW},
                 finding);
}

/* A lock finding has said more about its holder, and its victims are old through no fault of their own. */
static bool is_in_lock_finding(const Findings *findings, const Connection *one) {
    for (size_t i = 0; i < findings->count; i++)
        if (one->process.id && findings->items[i]->connection_id == one->process.id &&
            text_ends(findings->items[i]->kind, "_lock"))
            return true;
    return one->is_victim;
}

void diagnose_long_transactions(Scene *scene, Findings *findings) {
    size_t all = 0, count = 0;
    Ranked *oldest = long_transactions(scene, &all);
    for (size_t i = 0; i < all; i++)
        if (is_to_be_killed(scene, oldest[i].connection) || !is_in_lock_finding(findings, oldest[i].connection))
            oldest[count++] = oldest[i];
    for (size_t i = 0; i < count; i++)
        if (i < LONG_REPORTED || is_to_be_killed(scene, oldest[i].connection))
            report_long(scene, findings, oldest[i].connection, i == LONG_REPORTED - 1 ? count - LONG_REPORTED : 0);
    free(oldest);
}

static double status_number(const Scene *scene, const char *prefix) {
    const Table *lines = scene_table(scene, "innodb_status");
    for (size_t row = 0; row < table_rows(lines); row++)
        if (text_starts(table_get(lines, row, "line"), prefix))
            return text_number(text_after(table_get(lines, row, "line"), prefix));
    return NAN;
}

/* MariaDB's status text shows every read view. MySQL's leaves out transactions that have written nothing: for those,
 * the isolation level says whether the view outlives a statement. */
static double view_age(const Connection *one, double counter, double purged) {
    if (!one->in_transaction || (one->in_innodb_status && !one->read_view))
        return NAN;
    double age = one->keeps_view ? one->age : process_is_working(&one->process) ? one->process.seconds : NAN;
    /* A transaction can take its view long after it began. How much of the backlog the view covers tells. */
    if (one->read_view && counter > purged)
        return (isnan(age) ? one->age : age) * fmin(1, 2 * (counter - (double)one->read_view) / (counter - purged));
    return age;
}

static int oldest_view_first(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->horizon != b->horizon ? COMPARE(a->horizon, b->horizon) : oldest_first(a, b);
}

static Ranked *old_readers(const Scene *scene, double length, size_t *count, bool *certain) {
    double counter = status_number(scene, "Trx id counter "),
           purged = status_number(scene, "Purge done for trx's n:o < ");
    Ranked *readers = NULL;
    *certain = true;
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++) {
        double age = view_age(one, counter, purged);
        /* A view holds back only what came after it. The list can stay long after purge has moved on. */
        bool holds_little = one->read_view && 10 * (counter - (double)one->read_view) < fmax(length, counter - purged);
        if (age >= 1 && !holds_little) {
            *ARRAY_ADD(readers, *count) = (Ranked){one, age, one->read_view};
            *certain &= one->read_view != 0;
        }
    }
    array_sort(readers, *count, sizeof *readers, *certain ? oldest_view_first : oldest_first);
    while (*count > 1 && 10 * readers[*count - 1].age < readers[0].age && !readers[*count - 1].horizon)
        (*count)--;
    *certain |= *count == 1;
    return readers;
}

static void report_reader(const Scene *scene, Findings *findings, const Ranked *readers, size_t index, bool certain,
                          double length) {
    const Connection *reader = readers[index].connection;
    Finding *finding = finding_add(findings, scene, "purge_lag", WEIGHT_CAUSE, "history_list_length");
    finding->likely = !certain;
    finding_blame(finding, &reader->process);
    if (index == 0)
        finding_say(finding, "Connection %s %sholds the oldest read view, so %.0f transactions cannot be purged. ",
                    phrase_who(&reader->process).text, certain ? "" : "likely ", length);
    else
        finding_say(finding, "Connection %s also holds an old read view: ending the older ones may not be enough. ",
                    phrase_who(&reader->process).text);
    finding_say(finding, "%s", phrase_doing(reader).text);
    finding_end_connection(finding, scene, reader);
    past_explain(scene, reader, &(LockClue){.holding = HOLDS_VIEW}, finding);
}

void diagnose_purge_lag(Scene *scene, Findings *findings) {
    double length = status_number(scene, "History list length "),
           threshold = scene_threshold(scene, "history_list_length");
    length = isnan(length) ? scene_latest(scene, "history_list_length") : length;
    if (!scene_fired(scene, "history_list_length") &&
        !(length > (isnan(threshold) ? HISTORY_WORTH_A_FINDING : threshold)))
        return;
    size_t count = 0;
    bool certain = false;
    Ranked *readers = old_readers(scene, length, &count, &certain);
    for (size_t i = 0; i < count && i < 2 * (size_t)OLDEST_LISTED; i++)
        report_reader(scene, findings, readers, i, certain, length);
    if (!count) {
        Finding *finding = finding_add(findings, scene, "purge_lag", WEIGHT_SYMPTOM, "history_list_length");
        finding->likely = true;
        finding_say(finding,
                    "%.0f transactions wait to be purged, and no old read view is open: purge is likely catching "
                    "up after one that has ended, or cannot keep up with the writes.",
                    length);
        buffer_add(&finding->hint, "If it keeps growing, raise innodb_purge_threads or slow the writers.");
    }
    free(readers);
}
