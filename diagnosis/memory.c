/* Who uses the memory. */

#include "base/text.h"
#include "diagnosis/finding.h"

static size_t largest_neighbour(const Table *processes) {
    Index order = index_largest_first(processes, "rss_bytes");
    size_t row = order.count ? order.entries[0].row : TABLE_NONE;
    index_free(&order);
    return table_id(processes, row, "is_server") ? TABLE_NONE : row;
}

void diagnose_memory(Scene *scene, Findings *findings) {
    if (!scene_pressed(scene, "memory"))
        return;
    const Table *connections = scene_table(scene, "connection_memory"), *instruments = scene_table(scene, "memory");
    const Table *processes = scene_table(scene, "host_processes");
    double rss = scene_latest(scene, "server_rss_bytes"), held = table_number(connections, 0, "bytes");
    const Connection *owner = held >= rss / 10 ? scene_connection(scene, table_id(connections, 0, "id")) : NULL;
    bool limited = table_lookup(scene_table(scene, "server_cgroup"), "memory_limit") != NULL;
    size_t neighbour = limited ? TABLE_NONE : largest_neighbour(processes);
    Finding *finding = finding_add(findings, scene, "memory", WEIGHT_CAUSE, "memory");
    finding->likely = true;
    finding_say(finding, "Memory is %.0f%% used, and the server has %s.", scene_latest(scene, "memory_percent"),
                label_size(rss).text);
    if (neighbour != TABLE_NONE)
        finding_say(finding, " Another process has more: %s (pid %ju), with %s.",
                    text_or(table_get(processes, neighbour, "name"), "?"),
                    (uintmax_t)table_id(processes, neighbour, "pid"),
                    label_size(table_number(processes, neighbour, "rss_bytes")).text);
    if (owner) {
        finding_say(finding, " Connection %s holds %s of it. %s", phrase_who(&owner->process).text,
                    label_size(held).text, phrase_doing(owner).text);
        finding_blame_running(finding, scene, owner);
    } else if (table_rows(instruments)) {
        finding_say(finding, " Its largest known use is %s, with %s.", text_or(table_get(instruments, 0, "name"), "?"),
                    label_size(table_number(instruments, 0, "bytes")).text);
    }
}
