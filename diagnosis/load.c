/* Too much work: storms of one statement, full scans and sorts, and neighbours that take the CPU. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/crowd.h"
#include "diagnosis/past.h"
#include "snapshot/sql.h"

#define LOAD_TRIGGERS "running_threads|cpu|response_time"

enum {
    GROUPS_REPORTED = 3,
    STORM_SIZE = 10,
    HEAVY_SIZE = 3,
    SCANNING_ROWS = 20000,
    BUSY_SCANNING_ROWS = 100000,
    USUAL_SAMPLES = 60,
    FEWEST_SAMPLES = 2
};

typedef struct {
    const char *kind, *verb;
    bool likely;
} Work;

typedef struct {
    double group, active; /* connections; NAN without enough history */
} Usual;

/* From the first half of the history, which is the furthest from the trouble. */
static Usual usual_for(const Scene *scene, const Group *group) {
    size_t samples = table_rows(scene->history) / 2;
    samples = samples < USUAL_SAMPLES ? samples : USUAL_SAMPLES;
    if (samples < FEWEST_SAMPLES)
        return (Usual){NAN, NAN};
    Usual usual = {0};
    for (size_t row = 0; row < samples; row++)
        usual.active += fmax(0, table_number(scene->history, row, "active_connections")) / (double)samples;
    const char *end = table_get(scene->history, samples, "ts");
    for (size_t row = 0;
         row < table_rows(scene->activity) && text_compare(table_get(scene->activity, row, "ts"), end) < 0; row++) {
        Process process = process_at(scene->activity, row);
        if (text_equal(process.user, group->members->process.user) &&
            crowd_key(&process, BY_SHAPE_AND_USER) == group->members->key)
            usual.group += 1 / (double)samples;
    }
    return usual;
}

static Work classify(const Scene *scene, const Group *group) {
    const Table *current = scene_table(scene, "current_statements");
    Index index = index_by_id(current, "id");
    size_t sorting = 0, scanning = 0;
    for (const Person *one = group->members; one < group->members + group->size; one++) {
        size_t row = index_find(&index, one->process.id);
        sorting += text_contains(one->process.state, "sort index") || text_starts(one->process.state, "Sorting") ||
                   table_number(current, row, "sorts") > 0;
        scanning += table_number(current, row, "no_index") > 0;
    }
    index_free(&index);
    const Process *first = &group->members->process;
    double scanned = scene_latest(scene, "rows_scanned");
    if (process_is_dozing(first) || !sql_first_table(first->sql).text[0])
        return (Work){"thread_storm", "run", false};
    if (2 * sorting > group->size)
        return (Work){"sort", "sort rows for", false};
    /* Reading a tiny table whole is no full scan to speak of. */
    if (2 * scanning > group->size && !(scanned < SCANNING_ROWS))
        return (Work){"full_scan", "read a whole table for", false};
    if (!current && scanned >= SCANNING_ROWS && !sql_starts_with(first->sql, "insert|replace"))
        return (Work){"full_scan", "likely read a whole table for", true};
    return (Work){"thread_storm", "run", false};
}

static bool server_has_the_cpu(const Scene *scene) {
    return !(scene_latest(scene, "server_cpu_percent") < 0.4 * scene_latest(scene, "cpu_percent"));
}

static bool stands_out(const Scene *scene, const Group *group, size_t unexplained, Work work, Usual usual) {
    const Process *longest = &group->members->process;
    double size = (double)group->size;
    bool large_share = 4 * group->size >= unexplained;
    if (scene_pressed(scene, "running_threads"))
        return large_share && 4 * size >= scene_threshold(scene, "running_threads");
    if (process_is_dozing(longest))
        return false;
    if (large_share && scene_pressed(scene, "cpu") && server_has_the_cpu(scene))
        return true;
    if (size < 3 * usual.group || (double)scene_working(scene) < 2 * usual.active)
        return false;
    bool heavy = !text_equal(work.kind, "thread_storm");
    /* Scans that each take under a second can still take the whole server. */
    if (heavy && !scene_is_routine(scene) && scene_latest(scene, "rows_scanned") >= BUSY_SCANNING_ROWS)
        return group->size >= HEAVY_SIZE && large_share;
    return longest->seconds >= 1 && group->size >= (heavy ? HEAVY_SIZE : STORM_SIZE) &&
           (group->members[group->size / 2].process.seconds >= 1 || !scene_is_routine(scene));
}

static void report_group(const Scene *scene, Findings *findings, const Group *group, Work work, Usual usual) {
    const Process *longest = &group->members->process;
    size_t working = scene_working(scene);
    Finding *finding = finding_add(findings, scene, work.kind, WEIGHT_LOAD,
                                   3 * group->size >= scene->count ? LOAD_TRIGGERS "|connections" : LOAD_TRIGGERS);
    finding->weight -= process_is_dozing(longest);
    finding->likely = work.likely;
    finding->victims = (double)(working - group->size);
    finding_blame(finding, longest);
    finding_say(finding, "%zu of %s, as %s, %s this statement", group->size,
                label_count((double)working, "active connection").text, text_or(longest->user, "?"), work.verb);
    if (usual.group < (double)group->size - 0.5)
        finding_say(finding, "; usually %.0f", usual.group);
    finding_say(finding, ". Connection %s has run it longest, for %s.", phrase_who(longest).text,
                label_duration(longest->seconds).text);
    finding_set_sql(finding, "they run", longest->sql);
    finding_end_statement(finding, scene_connection(scene, longest->id));
    if (group->size > 1)
        buffer_printf(&finding->cost, "; one of %zu, so stop the client that sends them", group->size);
    if (!text_equal(work.kind, "thread_storm"))
        buffer_printf(&finding->hint, "EXPLAIN it: %s may need an index.", sql_first_table(longest->sql).text);
    if (work.likely)
        hint_instruments(scene, finding, "be certain", "the events_statements_current consumer");
}

static Crowd unexplained_workers(const Scene *scene, CrowdKey by) {
    Crowd crowd = {0};
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++)
        if (process_is_working(&one->process) && !one->is_victim && one->process.id)
            crowd_add(&crowd, &one->process, by);
    crowd_sort(&crowd);
    return crowd;
}

static void report_mixed_storm(const Scene *scene, Findings *findings) {
    Crowd crowd = unexplained_workers(scene, BY_ACCOUNT);
    if (crowd.count && 2 * (double)crowd.count > scene_threshold(scene, "running_threads")) {
        const Process *longest = &crowd.groups->members->process;
        Finding *finding = finding_add(findings, scene, "thread_storm", WEIGHT_SYMPTOM, LOAD_TRIGGERS);
        finding->victims = (double)(scene_working(scene) - crowd.groups->size);
        finding_blame(finding, longest);
        finding_say(finding,
                    "%zu connections are active, and no one statement stands out. %zu of them come from the "
                    "account of connection %s, which has run longest, for %s.",
                    scene_working(scene), crowd.groups->size, phrase_who(longest).text,
                    label_duration(longest->seconds).text);
        finding_set_sql(finding, "it runs", longest->sql);
    }
    crowd_free(&crowd);
}

void diagnose_load(Scene *scene, Findings *findings) {
    Crowd crowd = unexplained_workers(scene, BY_SHAPE_AND_USER);
    size_t before = findings->count, awake = 0;
    for (size_t i = 0; i < crowd.count; i++)
        awake += !process_is_dozing(&crowd.people[i].process);
    for (const Group *group = crowd.groups;
         group < ARRAY_END(crowd.groups, crowd.group_count) && group - crowd.groups < GROUPS_REPORTED; group++) {
        const Process *longest = &group->members->process;
        if (!longest->sql || (group->size < HEAVY_SIZE && !scene_pressed(scene, LOAD_TRIGGERS)))
            continue;
        Work work = classify(scene, group);
        Usual usual = usual_for(scene, group);
        if (stands_out(scene, group, process_is_dozing(longest) ? crowd.count : awake, work, usual))
            report_group(scene, findings, group, work, usual);
    }
    if (findings->count == before && scene_pressed(scene, "running_threads"))
        report_mixed_storm(scene, findings);
    crowd_free(&crowd);
}

void diagnose_cpu(Scene *scene, Findings *findings) {
    const Table *processes = scene_table(scene, "host_processes");
    size_t top = table_find(processes, "is_server", "0");
    /* The last probe may lie a while back, so the last sample has to bear it out. */
    if (!scene_pressed(scene, "cpu") || server_has_the_cpu(scene) ||
        scene_latest(scene, "cpu_percent") <= scene_threshold(scene, "cpu"))
        return;
    Finding *finding = finding_add(findings, scene, "cpu", WEIGHT_CAUSE, "cpu");
    finding_say(finding,
                "Something other than the server has the CPU: %.0f%% is in use, and only %.0f%% by the server.",
                scene_latest(scene, "cpu_percent"), scene_latest(scene, "server_cpu_percent"));
    if (table_number(processes, top, "cpu_percent") >= 20)
        finding_say(finding, " The busiest process is %s (pid %ju), at %.0f%% of one CPU.",
                    text_or(table_get(processes, top, "name"), "?"), (uintmax_t)table_id(processes, top, "pid"),
                    table_number(processes, top, "cpu_percent"));
}
