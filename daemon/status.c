#include "daemon/status.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/version.h"
#include "collectors/procfs.h"

static void add_number(Table *table, const char *name, double value) {
    table_set_number(table, TABLE_ADD(table, name), "value", value);
}

static void add_own_cost(Table *table, double uptime) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    double cpu = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                 (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    add_number(table, "uptime_seconds", round(uptime));
    add_number(table, "cpu_seconds", cpu);
    add_number(table, "cpu_percent", round(1e5 * cpu / fmax(uptime, 1)) / 1000);
    add_number(table, "memory_bytes", procfs_own_memory());
}

static void add_identity(Table *table, const Recorder *recorder) {
    Buffer server = {0};
    capture_server_name(recorder->config, &recorder->sampling->facts, &server);
    TABLE_ADD(table, "server", server.data);
    TABLE_ADD(table, "server_version", recorder->sampling->facts.login ? recorder->sampling->facts.version : NULL);
    TABLE_ADD(table, "myflight_version", MYFLIGHT_VERSION);
    TABLE_ADD(table, "ring_directory", recorder->config->ring.directory);
    add_number(table, "pid", getpid());
    buffer_free(&server);
}

void status_take(const Recorder *recorder, const Kills *kills, double started_at, Snapshot *status) {
    const TriggerConfig *config = &recorder->config->triggers;
    Table *table = snapshot_add(status, table_new("status", "name value"));
    add_identity(table, recorder);
    add_number(table, "server_up", recorder->sampling->facts.login && recorder->sampling->down_since == 0);
    add_number(table, "ring_files", (double)recorder->disk->usage.files);
    add_number(table, "ring_bytes", (double)recorder->disk->usage.bytes);
    add_number(table, "files_waiting", (double)disk_backlog(recorder->disk));
    add_number(table, "failures", (double)recorder->failures);
    add_number(table, "last_success_time", recorder->last_success > 0 ? floor(recorder->last_success) : NAN);
    for (KillOutcome outcome = KILL_DONE; outcome <= KILL_FAILED; outcome++)
        add_number(table, label_format("kills_%s", kill_outcome_name(outcome)).text, (double)kills->outcomes[outcome]);
    add_own_cost(table, clock_steady() - started_at);
    snapshot_add(status, triggers_table(&recorder->triggers, config, 0, clock_steady()));
    Table *totals = snapshot_add(status, table_new("captures", "name value"));
    for (size_t id = 0; id < triggers_count(config); id++)
        add_number(totals, trigger_name(config, id), (double)recorder->triggers.slots[id].captures_ever);
}

typedef struct {
    Buffer *out;
    Buffer server; /* the label that every series has */
} Exposition;

static void begin_metric(const Exposition *exposition, const char *name, const char *help) {
    buffer_printf(exposition->out, "# HELP myflight_%s %s\n# TYPE myflight_%s %s\n", name, help, name,
                  text_ends(name, "_total") ? "counter" : "gauge");
}

/* An unknown value has no series. */
static void add_series(const Exposition *exposition, const char *name, const char *labels, const char *value) {
    if (value)
        buffer_printf(exposition->out, "myflight_%s{%s%s} %s\n", name, exposition->server.data, labels, value);
}

static void add_trigger_metrics(const Exposition *exposition, const Snapshot *status) {
    static const struct {
        const char *name, *section, *column, *help;
    } METRICS[] = {
        {"trigger_value", "triggers", "value", "What the trigger last measured."},
        {"trigger_threshold", "triggers", "threshold", "The value above which it fires."},
        {"trigger_streak", "triggers", "streak", "Probes in a row above the threshold."},
        {"trigger_cooldown_seconds", "triggers", "cooldown_seconds", "How long it must still stay silent."},
        {"captures_total", "captures", "value", "Incidents written for the trigger since the daemon started."},
    };
    static const char *const STATES[] = {"off", "unknown", "ok", "exceeded", "cooldown", "asleep"};
    for (size_t i = 0; i < COUNT_OF(METRICS); i++) {
        const Table *table = snapshot_find(status, METRICS[i].section);
        begin_metric(exposition, METRICS[i].name, METRICS[i].help);
        for (size_t row = 0; row < table->row_count; row++)
            add_series(exposition, METRICS[i].name, label_format(",trigger=\"%s\"", table_get(table, row, "name")).text,
                       table_get(table, row, METRICS[i].column));
    }
    const Table *triggers = snapshot_find(status, "triggers");
    begin_metric(exposition, "trigger_state", "1 for the state that the trigger is in.");
    for (size_t row = 0; row < triggers->row_count; row++)
        for (size_t i = 0; i < COUNT_OF(STATES); i++)
            add_series(
                exposition, "trigger_state",
                label_format(",trigger=\"%.63s\",state=\"%s\"", table_get(triggers, row, "name"), STATES[i]).text,
                text_equal(table_get(triggers, row, "state"), STATES[i]) ? "1" : "0");
}

/* First as the files would show it, which leaves only backslashes and quotes for Prometheus's own escaping. */
static Buffer server_label(const char *server) {
    Buffer escaped = {0}, label = {0};
    escape_add(&escaped, server);
    buffer_add(&label, "server=\"");
    for (const char *c = buffer_text(&escaped); *c; c++) {
        buffer_printf(&label, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        c += c[0] == '\\' && c[1] == '\\';
    }
    buffer_add_char(&label, '"');
    buffer_free(&escaped);
    return label;
}

void status_as_metrics(const Snapshot *status, Buffer *out) {
    static const char *const METRICS[][3] = {
        {"server_up", "server_up", "1 while the server answers the recorder."},
        {"ring_bytes", "ring_bytes", "The size of the ring."},
        {"ring_files", "ring_files", "The files in the ring."},
        {"files_waiting", "files_waiting", "Files that wait in memory for the disk."},
        {"capture_failures_total", "failures", "Snapshots that were lost."},
        {"last_success_timestamp_seconds", "last_success_time", "When a snapshot was last written."},
        {"cpu_seconds_total", "cpu_seconds", "The recorder's own CPU time."},
        {"resident_memory_bytes", "memory_bytes", "The recorder's own memory."},
    };
    const Table *table = snapshot_find(status, "status");
    Exposition exposition = {out, server_label(table_lookup(table, "server"))};
    for (size_t i = 0; i < COUNT_OF(METRICS); i++) {
        begin_metric(&exposition, METRICS[i][0], METRICS[i][2]);
        add_series(&exposition, METRICS[i][0], "", table_lookup(table, METRICS[i][1]));
    }
    begin_metric(&exposition, "updated_timestamp_seconds", "When these metrics were written.");
    add_series(&exposition, "updated_timestamp_seconds", "", label_number(floor(clock_wall())).text);
    begin_metric(&exposition, "kills_total", "Decisions to end a transaction, by outcome.");
    for (KillOutcome outcome = KILL_DONE; outcome <= KILL_FAILED; outcome++)
        add_series(&exposition, "kills_total", label_format(",outcome=\"%s\"", kill_outcome_name(outcome)).text,
                   table_lookup(table, label_format("kills_%s", kill_outcome_name(outcome)).text));
    add_trigger_metrics(&exposition, status);
    buffer_free(&exposition.server);
}
