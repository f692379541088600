/* Group Replication and Galera: members that are lost, queues, and real contention. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/finding.h"
#include "snapshot/members.h"

enum { RECENT_SAMPLES = 90 };

static Buffer present_members(const Scene *scene, const Table *members) {
    Buffer list = {0};
    for (size_t row = 0; row < table_rows(members); row++)
        if (table_get(members, row, "member"))
            members_add(&list, table_get(members, row, "member"), text_or(table_get(members, row, "state"), "OFFLINE"),
                        text_equal(table_get(members, row, "role"), "PRIMARY"));
    if (!members)
        buffer_add(&list, text_or(table_get(scene->history, table_rows(scene->history) - 1, "group_members"), ""));
    return list;
}

/* A member that has been expelled leaves no row, so the loss shows only against an earlier sample. */
static void describe_losses(const Scene *scene, const char *now, Buffer *losses) {
    size_t rows = table_rows(scene->history);
    for (size_t row = rows > RECENT_SAMPLES ? rows - RECENT_SAMPLES : 0; row < rows && !losses->length; row++)
        members_describe_losses(table_get(scene->history, row, "group_members"), now, losses);
    const char *cursor = losses->length ? NULL : now;
    for (Member member; members_next(&cursor, &member);) {
        if (text_among(member.state, "UNREACHABLE|ERROR|NON_PRIMARY")) {
            buffer_separate(losses, "; ");
            buffer_printf(losses, "%s is %s", member.name, member.state);
        }
    }
}

static void say_whether_writes_commit(Finding *finding, const Table *members, const char *now) {
    const char *own_state = table_get(members, table_find(members, "is_self", "1"), "state");
    if (text_among(own_state, "ERROR|OFFLINE") || !*now)
        finding_say(finding, " This server is out of the group, so writes cannot commit here.");
    else if (!members_have_majority(now))
        finding_say(finding, " This server has no majority, so writes cannot commit.");
    else
        finding_say(finding, " The group has a majority, so writes can commit.");
}

static void report_membership(const Scene *scene, Findings *findings, const Table *members, const char *now) {
    Buffer losses = {0};
    describe_losses(scene, now, &losses);
    if (losses.length) {
        Finding *finding =
            finding_add(findings, scene, "group", WEIGHT_OUTAGE - 1, "group_membership|response_time|running_threads");
        finding->victims = members_have_majority(now) ? 0 : (double)scene_working(scene);
        finding_say(finding, "In the group, %s.", losses.data);
        say_whether_writes_commit(finding, members, now);
        if (!members_have_majority(now) && *now)
            buffer_add(&finding->hint,
                       "Bring the lost members back. Force a smaller group only if they are surely down.");
    }
    buffer_free(&losses);
}

static void report_queue(const Scene *scene, Findings *findings, const Table *members, const char *now) {
    static const char *const QUEUES[][2] = {{"applier_queue", "applied"}, {"certifier_queue", "certified"}};
    for (size_t row = 0; row < table_rows(members); row++) {
        for (size_t i = 0; i < COUNT_OF(QUEUES); i++) {
            double length = table_number(members, row, QUEUES[i][0]),
                   paused = scene_latest(scene, "flow_control_seconds");
            if (!(length > scene_threshold(scene, "group_queue")))
                continue;
            Finding *finding = finding_add(findings, scene, "group", WEIGHT_LOAD, "group_queue");
            finding_say(finding, "Member %s%s has %.0f transactions waiting to be %s.",
                        text_or(table_get(members, row, "member"), "?"),
                        table_id(members, row, "is_self") ? ", this server," : "", length, QUEUES[i][1]);
            say_whether_writes_commit(finding, members, now);
            finding_say(finding, paused > 0.1 ? " Flow control is holding them back."
                                              : " Flow control slows them if the queue grows.");
        }
    }
}

static void report_flow_control(const Scene *scene, Findings *findings) {
    double share = scene_latest(scene, "flow_control_seconds") / scene_latest(scene, "interval_seconds");
    if (!(share >= 0.5) || findings_have(findings, "group"))
        return;
    Finding *finding = finding_add(findings, scene, "group", WEIGHT_CAUSE, "group_queue|response_time|running_threads");
    finding->victims = (double)scene_working(scene);
    finding_say(finding,
                "Flow control has paused the cluster for %.0f%% of the last sample, so writes cannot commit until a "
                "slow member catches up.",
                fmin(100, 100 * share));
    buffer_add(&finding->hint, "That member is the one with the highest wsrep_local_recv_queue.");
}

/* A healthy member's threads wait on conditions all day, and an idle one even shows as holding that condition's mutex.
 * Contention is a thread that has long been waiting to take a mutex. */
static void report_contention(const Scene *scene, Findings *findings) {
    const Table *waits = scene_table(scene, "group_waits"), *mutexes = scene_table(scene, "group_mutexes");
    for (size_t row = 0; row < table_rows(waits); row++) {
        const char *name = table_get(waits, row, "event_name");
        if (!text_starts(name, "wait/synch/") || text_contains(name, "/cond/") || table_id(waits, row, "ended") ||
            !(table_number(waits, row, "seconds") >= 1))
            continue;
        const char *holder =
            table_get(mutexes, table_find(mutexes, "instance", table_get(waits, row, "instance")), "held_by");
        Finding *finding = finding_add(findings, scene, "group", WEIGHT_LOAD, "group_queue|response_time");
        finding->victims = 1;
        finding_say(finding, "On this member, thread %ju has waited %s for %s, held by %s.",
                    (uintmax_t)table_id(waits, row, "thread_id"),
                    label_duration(table_number(waits, row, "seconds")).text, name,
                    text_or(holder, "an unknown thread"));
        return;
    }
}

void diagnose_group(Scene *scene, Findings *findings) {
    const Table *members = scene_table(scene, "group_members");
    Buffer now = present_members(scene, members);
    if (members || now.length) {
        report_membership(scene, findings, members, buffer_text(&now));
        report_queue(scene, findings, members, buffer_text(&now));
        report_flow_control(scene, findings);
        report_contention(scene, findings);
    }
    buffer_free(&now);
}
