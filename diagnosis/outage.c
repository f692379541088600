/* A server that does not answer, and one that has restarted. What is known comes from the host and from before. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/finding.h"
#include "snapshot/server_error.h"

static const char *last_line_with(const Table *log, size_t from, const char *const *markers, size_t count) {
    for (size_t row = table_rows(log); row-- > from;)
        for (size_t i = 0; i < count; i++)
            if (text_contains(table_get(log, row, "line"), markers[i]))
                return table_get(log, row, "line");
    return NULL;
}

/* Where the log of the run that ended begins. The line that says "ready" closes each start. */
static size_t last_run_start(const Table *log, bool restarted) {
    size_t seen = 0;
    for (size_t row = table_rows(log); row-- > 0;) {
        const char *line = table_get(log, row, "line");
        if (text_contains(line, "ready for connections") && !text_contains(line, "X Plugin") && ++seen > restarted)
            return row;
    }
    return 0;
}

static void explain_end(const Scene *scene, Finding *finding, bool restarted) {
    static const char *const FAULTS[] = {"got signal", "Assertion failure", "[FATAL]", "Out of memory",
                                         "out of memory"};
    static const char *const CLEAN[] = {"Shutdown complete", "Normal shutdown"};
    const Table *log = scene_table(scene, "error_log");
    size_t start = last_run_start(log, restarted);
    Label killed = label_format(
        "Killed process %s ", text_or(snapshot_meta(scene->snapshot, restarted ? "previous_pid" : "server_pid"), "?"));
    const char *oom = last_line_with(scene_table(scene, "kernel_log"), 0, (const char *[]){killed.text}, 1);
    const char *fault = last_line_with(log, start, FAULTS, COUNT_OF(FAULTS));
    if (oom)
        finding_say(finding, " The kernel killed it for want of memory: %.200s", oom);
    else if (fault)
        finding_say(finding, " It crashed: %.200s", fault);
    else if (last_line_with(log, start, CLEAN, COUNT_OF(CLEAN)))
        finding_say(finding, " Its error log shows an orderly shutdown.");
    else if (table_rows(log))
        finding_say(finding, " Its error log shows no shutdown, so it crashed or was killed.");
}

/* The longest statement of the last sample before `end` that the server answered. */
static void recall_last_activity(const Scene *scene, Finding *finding, size_t end) {
    size_t row = end;
    while (row > 0 && !table_get(scene->history, row - 1, "active_connections"))
        row--;
    if (row-- == 0)
        return;
    finding->victims = table_number(scene->history, row, "threads_connected");
    finding->victims = fmax(0, finding->victims);
    finding_say(finding, " At its last answer, at %s, it had %s, %.0f of them active.",
                phrase_time(scene->history, row).text, label_count(finding->victims, "connection").text,
                table_number(scene->history, row, "active_connections"));
    Process longest = {0};
    for (size_t i = 0; i < table_rows(scene->activity); i++) {
        Process process = process_at(scene->activity, i);
        if (text_equal(table_get(scene->activity, i, "ts"), table_get(scene->history, row, "ts")) && process.sql &&
            !process_is_dozing(&process) && (!longest.sql || process.seconds > longest.seconds))
            longest = process;
    }
    if (longest.sql) {
        finding_say(finding, " Connection %s had run longest, for %s.", phrase_who(&longest).text,
                    label_duration(longest.seconds).text);
        finding_set_sql(finding, "it was running", longest.sql);
    }
}

static void explain_live_process(const Scene *scene, Finding *finding) {
    const Table *threads = scene_table(scene, "server_threads");
    size_t blocked = 0, first = table_find(threads, "state", "D");
    for (size_t row = 0; row < table_rows(threads); row++)
        blocked += text_equal(table_get(threads, row, "state"), "D");
    if (blocked)
        finding_say(finding, " %s wait in the kernel (%s), likely for the disk.",
                    label_count((double)blocked, "thread").text, text_or(table_get(threads, first, "waits_in"), "?"));
    const Table *filesystems = scene_table(scene, "host_filesystems");
    size_t full = table_find(filesystems, "free_bytes", "0");
    if (full != TABLE_NONE)
        finding_say(finding, " %s is full.", text_or(table_get(filesystems, full, "mount"), "A file system"));
    if (scene_latest(scene, "memory_percent") >= 95)
        finding_say(finding, " Memory is %.0f%% used.", scene_latest(scene, "memory_percent"));
}

static void explain_process(const Scene *scene, Finding *finding) {
    const Table *process = scene_table(scene, "server_process");
    const char *state = table_lookup(process, "State");
    uintmax_t pid = text_id(table_lookup(process, "Pid"));
    finding->likely = !state;
    if (text_starts(state, "T") || text_starts(state, "t")) {
        finding_say(finding, " Its process, %ju, is stopped, by a signal or a debugger.", pid);
        buffer_printf(&finding->action, "kill -CONT %ju", pid);
        buffer_add(&finding->cost, "in a shell; loses nothing");
    } else if (text_starts(state, "X")) {
        finding_say(finding, " Its process, %ju, is gone.", pid);
        explain_end(scene, finding, false);
    } else if (state) {
        finding_say(finding, " Its process, %ju, is alive.", pid);
        explain_live_process(scene, finding);
    }
}

void diagnose_outage(Scene *scene, Findings *findings) {
    const Table *processes = snapshot_find(scene->snapshot, "processlist");
    size_t last = table_rows(scene->history) - 1;
    bool unread = processes && (processes->status == STATUS_TIMEOUT || processes->status == STATUS_ERROR);
    if (!unread && !scene_fired(scene, "unresponsive"))
        return;
    const char *why =
        text_or(table_get(scene->history, last, "server_error"), unread ? text_or(processes->note, "") : "");
    bool silent =
        table_number(scene->history, last, "silent_seconds") > 0 || (unread && processes->status == STATUS_TIMEOUT);
    double down = table_number(scene->history, last, "down_seconds");
    /* If the other connection still works, what it shows is the cause, and this is only the symptom. */
    Finding *finding =
        finding_add(findings, scene, "unresponsive", unread ? WEIGHT_OUTAGE : WEIGHT_BACKGROUND, "unresponsive");
    finding->weight = unread ? WEIGHT_OUTAGE + WEIGHT_EXPLAINS_TRIGGER : finding->weight;
    unsigned code = server_error_code(why);
    finding_say(finding, "The server %s",
                silent                          ? "has not answered"
                : server_error_is_absence(code) ? "has been unreachable"
                                                : "has not let the recorder in");
    if (down >= 1)
        finding_say(finding, " for %s", label_duration(down).text);
    finding_say(finding, "%s%s.", silent ? "" : ": ", silent ? "" : why);
    explain_process(scene, finding);
    recall_last_activity(scene, finding, last + 1);
    if (code == SERVER_ERROR_FULL)
        buffer_add(&finding->hint,
                   "It is full. An account with the CONNECTION_ADMIN or SUPER privilege has one spare slot.");
    else if (server_error_is_refusal(code))
        buffer_add(&finding->hint, "The server is up but refuses the recorder's account: run myflight check.");
}

void diagnose_restart(Scene *scene, Findings *findings) {
    size_t row = table_rows(scene->history);
    while (row > 0 && table_number(scene->history, row - 1, "restarted") != 1)
        row--;
    /* A later incident's history can still reach back to a restart that is no longer news. */
    bool is_news = scene_fired(scene, "restart") || (row > 0 && table_rows(scene->history) - row < 60);
    if (!is_news)
        return;
    Finding *finding = finding_add(findings, scene, "restart",
                                   scene_fired(scene, "restart") ? WEIGHT_OUTAGE : WEIGHT_BACKGROUND, "restart");
    finding_say(finding, "The server has restarted, and has been up for %s.",
                label_duration(scene_latest(scene, "uptime_seconds")).text);
    explain_end(scene, finding, true);
    recall_last_activity(scene, finding, row ? row - 1 : 0);
}
