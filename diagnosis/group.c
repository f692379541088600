/* Group Replication and Galera: members that are lost, queues, and real contention. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/finding.h"
#include "snapshot/members.h"

enum { RECENT_SAMPLES = 90 };

static Buffer present_members(const Scene *scene, const Table *members) {
    Buffer list = {0};
    members_from_section(members, &list);
    if (!members)
        buffer_add(&list, text_or(table_get(scene->history, table_rows(scene->history) - 1, "group_members"), ""));
    return list;
}

/* The first recent sample, or the first with names if a grant has brought them since. */
static size_t first_comparable(const Table *history) {
    size_t rows = table_rows(history), first = rows > RECENT_SAMPLES ? rows - RECENT_SAMPLES : 0;
    bool nameless_before = false;
    for (size_t row = first; row < rows; row++) {
        const char *members = table_get(history, row, "group_members");
        if (text_contains(members, ",") && !text_contains(members, MEMBER_UNNAMED))
            return nameless_before ? row : first;
        nameless_before |= text_contains(members, MEMBER_UNNAMED);
    }
    return first;
}

/* A member that has been expelled leaves no row, so the loss shows only against an earlier sample. */
static void describe_losses(const Scene *scene, const char *now, Buffer *losses) {
    for (size_t row = first_comparable(scene->history); row < table_rows(scene->history) && !losses->length; row++)
        members_describe_losses(table_get(scene->history, row, "group_members"), now, losses);
    const char *cursor = losses->length ? NULL : now;
    for (Member member; members_next(&cursor, &member);) {
        if (text_among(member.state, "UNREACHABLE|ERROR|NON_PRIMARY")) {
            buffer_separate(losses, "; ");
            buffer_printf(losses, "%s is %s", member.name, member.state);
        }
    }
}

/* NAN outside Galera. */
static double paused_share(const Scene *scene) {
    return scene_latest(scene, "flow_control_seconds") / scene_latest(scene, "interval_seconds");
}

static bool galera_says(const Scene *scene, const char *variable) {
    return text_equal(table_lookup(scene_table(scene, "global_status"), variable), "true");
}

/* A pause that has only just begun fills little of the last sample. A healthy cluster pauses for instants too, so the
 * server's word for this moment counts only while a queue is too long. */
static bool is_paused(const Scene *scene) {
    return paused_share(scene) >= MEMBERS_PAUSED_SHARE ||
           (galera_says(scene, "wsrep_flow_control_active") && scene_pressed(scene, "group_queue"));
}

/* Galera has no roles, and neither has a member that is still joining. */
static bool lacks_primary(const Table *members) {
    for (size_t row = 0; row < table_rows(members); row++)
        if (text_equal(table_get(members, row, "role"), "PRIMARY") &&
            text_equal(table_get(members, row, "state"), "ONLINE"))
            return false;
    return table_find(members, "role", "SECONDARY") != TABLE_NONE;
}

static void say_whether_writes_commit(Finding *finding, const Scene *scene, const Table *members, const char *now) {
    const char *own_state = table_get(members, table_find(members, "is_self", "1"), "state");
    if (text_among(own_state, "ERROR|OFFLINE") || !*now) {
        finding_say(finding, " This server is out of the group, so writes cannot commit here.");
    } else if (!members_have_majority(now)) {
        finding_say(finding, " This server has no majority, so writes cannot commit.");
        buffer_add(&finding->hint, "Bring the lost members back. Force a smaller group only if they are surely down.");
    } else if (lacks_primary(members)) {
        finding_say(finding, " The group has a majority, but writes cannot commit until it has a new primary.");
    } else if (is_paused(scene)) {
        finding_say(finding, " Flow control has paused the cluster, so writes cannot commit until it catches up.");
    } else {
        finding_say(finding, " The group has a majority, so writes can commit.");
    }
}

static void report_membership(const Scene *scene, Findings *findings, const Table *members, const char *now) {
    Buffer losses = {0};
    describe_losses(scene, now, &losses);
    if (losses.length) {
        Finding *finding =
            finding_add(findings, scene, "group", WEIGHT_OUTAGE - 1, "group_membership|response_time|running_threads");
        finding->victims = members_have_majority(now) ? 0 : (double)scene_working(scene);
        finding_say(finding, "Group membership: %s.", losses.data);
        say_whether_writes_commit(finding, scene, members, now);
        if (text_contains(losses.data, MEMBER_UNNAMED) && !finding->hint.length)
            buffer_add(&finding->hint, "myflight check tells how to get the members' names.");
    }
    buffer_free(&losses);
}

static void report_queue(const Scene *scene, Findings *findings, const Table *members, const char *now) {
    static const char *const QUEUES[][2] = {{"applier_queue", "applied"}, {"certifier_queue", "certified"}};
    for (size_t row = 0; row < table_rows(members); row++) {
        for (size_t i = 0; i < COUNT_OF(QUEUES); i++) {
            double length = table_number(members, row, QUEUES[i][0]);
            if (!(length > scene_threshold(scene, "group_queue")))
                continue;
            Finding *finding = finding_add(findings, scene, "group", WEIGHT_LOAD, "group_queue");
            finding_say(finding, "Member %s%s has %.0f transactions waiting to be %s.",
                        text_or(table_get(members, row, "member"), "?"),
                        table_id(members, row, "is_self") ? ", this server," : "", length, QUEUES[i][1]);
            say_whether_writes_commit(finding, scene, members, now);
        }
    }
}

static void report_flow_control(const Scene *scene, Findings *findings, const Table *members) {
    if (!is_paused(scene))
        return;
    Finding *finding = finding_add(findings, scene, "group", WEIGHT_CAUSE, "group_queue|response_time|running_threads");
    finding->victims = (double)scene_working(scene);
    finding_say(finding, "Flow control has paused the cluster");
    if (paused_share(scene) >= MEMBERS_PAUSED_SHARE)
        finding_say(finding, " for %.0f%% of the last sample", fmin(100, 100 * paused_share(scene)));
    finding_say(finding, ", so writes cannot commit until a slow member catches up.");
    size_t own = table_find(members, "is_self", "1");
    if (galera_says(scene, "wsrep_flow_control_requested"))
        finding_say(finding, " This server, %s, asked for the pause, with %.0f transactions in its receive queue.",
                    text_or(table_get(members, own, "member"), "?"), table_number(members, own, "applier_queue"));
    else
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
        report_flow_control(scene, findings, members);
        report_contention(scene, findings);
    }
    buffer_free(&now);
}
