/* Replication channels that have failed or fallen behind. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/past.h"

static void say_channel(Finding *finding, const Table *replicas, size_t row) {
    const char *channel = table_get(replicas, row, "channel");
    finding_say(finding, "Replication from %s:%s", text_or(table_get(replicas, row, "source_host"), "?"),
                text_or(table_get(replicas, row, "source_port"), "?"));
    if (!text_empty(channel))
        finding_say(finding, " (channel %s)", channel);
}

static void set_start_statement(Finding *finding, const Scene *scene, const char *channel) {
    const char *version = snapshot_meta(scene->snapshot, "server_version");
    bool mariadb = text_contains(version, "MariaDB");
    buffer_add(&finding->action, mariadb || text_starts(version, "5.") ? "START SLAVE" : "START REPLICA");
    if (!text_empty(channel))
        buffer_printf(&finding->action, "%s %s", mariadb ? "" : " FOR CHANNEL", phrase_quoted(channel).text);
    buffer_add_char(&finding->action, ';');
    buffer_add(&finding->cost, "once the cause is mended");
}

/* With parallel workers the channel only says that its coordinator stopped. */
static const char *worker_error(const Scene *scene, const char *channel) {
    const Table *workers = scene_table(scene, "replica_workers");
    for (size_t row = 0; row < table_rows(workers); row++)
        if (table_id(workers, row, "errno") &&
            text_equal(text_or(table_get(workers, row, "channel"), ""), text_or(channel, "")))
            return table_get(workers, row, "error");
    return NULL;
}

/* A channel can have an old error beside the one that caused this snapshot. */
static bool is_news(const Scene *scene, const char *channel, bool applier) {
    const Table *triggers = scene_table(scene, "triggers");
    Label words = label_format("%s thread%s%s has", applier ? "SQL" : "IO", text_empty(channel) ? "" : " on channel ",
                               text_or(channel, ""));
    return text_contains(table_get(triggers, table_find(triggers, "name", "replica_error"), "detail"), words.text);
}

static void report_error(const Scene *scene, Findings *findings, const Table *replicas, size_t row, bool applier) {
    const char *running = table_get(replicas, row, applier ? "sql_running" : "io_running");
    const char *channel = table_get(replicas, row, "channel");
    uint64_t code = table_id(replicas, row, applier ? "sql_errno" : "io_errno");
    if (!code || text_equal(running, "Yes"))
        return;
    const char *error = table_get(replicas, row, applier ? "sql_error" : "io_error");
    if (applier && text_contains(error, "oordinator stopped"))
        error = text_or(worker_error(scene, channel), error);
    Finding *finding = finding_add(findings, scene, "replica_error", WEIGHT_CAUSE, "replica_error|replica_lag");
    finding->weight += is_news(scene, channel, applier);
    say_channel(finding, replicas, row);
    finding_say(finding, " %s, with error %ju: %.600s", applier ? "has stopped applying" : "cannot fetch",
                (uintmax_t)code, text_or(error, ""));
    if (text_equal(running, "No"))
        set_start_statement(finding, scene, channel);
    else
        buffer_add(&finding->hint, "The replica keeps trying by itself. Check the source and the way to it.");
}

/* An applier that waits for the rest of a transaction is in that transaction too. */
static bool is_applying(const Connection *one) {
    const char *state = one->process.state;
    bool starved = text_contains(state, "has read all relay log") || text_contains(state, "event from Coordinator") ||
                   text_contains(state, "work from SQL thread");
    return process_is_system(&one->process) && !starved &&
           (one->in_transaction || one->process.sql || connection_is_waiting(one));
}

/* The applier that waits for a lock, or else the one that has been at its statement longest. */
static const Connection *busiest_applier(const Scene *scene) {
    const Connection *best = NULL;
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++) {
        if (is_applying(one) && (!best || (connection_is_waiting(one) && !connection_is_waiting(best))))
            best = one;
    }
    return best;
}

static void explain_applier(const Scene *scene, Finding *finding) {
    const Connection *applier = busiest_applier(scene);
    if (applier && applier->blocked_by) {
        const Connection *blocker = applier->blocked_by;
        finding_say(finding, " The applier is blocked by connection %s. %s", phrase_who(&blocker->process).text,
                    phrase_doing(blocker).text);
        finding_blame(finding, &blocker->process);
        finding_end_connection(finding, scene, blocker);
    } else if (applier) {
        finding_say(finding, " Applier %ju is in state \"%s\"", (uintmax_t)applier->process.id,
                    text_or(applier->process.state, "none"));
        if (applier->rows_modified > 0)
            finding_say(finding, ", in a transaction that has changed %s so far",
                        label_count(applier->rows_modified, "row").text);
        finding_say(finding, ".");
        finding_set_sql(finding, "it applies", applier->process.sql);
    }
}

/* The applied position stays at the start of a transaction that is still arriving, so the threads must be asked too. */
static bool has_applied_all(const Scene *scene, const Table *replicas, size_t row) {
    if (text_equal(table_get(replicas, row, "fetched_file"), table_get(replicas, row, "applied_file")) &&
        table_id(replicas, row, "fetched_position") <= table_id(replicas, row, "applied_position"))
        return true;
    return scene->count && !busiest_applier(scene) &&
           text_contains(table_get(replicas, row, "sql_state"), "has read all relay log");
}

static void report_lag(const Scene *scene, Findings *findings, const Table *replicas, size_t row) {
    double lag = table_number(replicas, row, "lag_seconds") - fmax(0, table_number(replicas, row, "delay_seconds"));
    if (!(lag > scene_threshold(scene, "replica_lag")))
        return;
    Finding *finding = finding_add(findings, scene, "replica_lag", WEIGHT_SYMPTOM, "replica_lag");
    say_channel(finding, replicas, row);
    finding_say(finding, " is %s behind. ", label_duration(lag).text);
    if (has_applied_all(scene, replicas, row)) {
        finding_say(finding,
                    "Fetching is behind: all that has arrived is applied, so look at the source and the network.");
        return;
    }
    finding_say(finding, "Applying is behind, with %s of relay log on disk.",
                label_size(table_number(replicas, row, "relay_log_bytes")).text);
    explain_applier(scene, finding);
}

/* The server says 0 whenever the applier runs out of work, however much the source has yet to send. */
static void report_vanished_lag(const Scene *scene, Findings *findings) {
    Finding *finding = finding_add(findings, scene, "replica_lag", WEIGHT_SYMPTOM, "replica_lag");
    finding->likely = true;
    if (busiest_applier(scene)) {
        finding_say(finding, "The lag has just dropped below its threshold. Applying is behind, or was.");
        explain_applier(scene, finding);
        return;
    }
    finding_say(finding,
                "The lag has just dropped below its threshold. Either the replica has caught up, or fetching is "
                "behind and the applier ran out of work: then look at the source and the network.");
}

void diagnose_replicas(Scene *scene, Findings *findings) {
    const Table *replicas = scene_table(scene, "replicas");
    for (size_t row = 0; row < table_rows(replicas); row++) {
        report_error(scene, findings, replicas, row, true);
        report_error(scene, findings, replicas, row, false);
        report_lag(scene, findings, replicas, row);
    }
    if (table_rows(replicas) && scene_fired(scene, "replica_lag") &&
        !findings_have(findings, "replica_lag|replica_error"))
        report_vanished_lag(scene, findings);
}
