/* Who uses the temporary space, the memory, and the latch that everyone wants. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "diagnosis/finding.h"
#include "snapshot/sql.h"

enum { SEMAPHORE_PILE = 10, SEMAPHORE_LONG_SECONDS = 10 };

static void blame_statement(Finding *finding, const Scene *scene, const Connection *owner) {
    finding_blame(finding, &owner->process);
    finding_set_sql(finding, "it runs", owner->process.sql);
    finding_end_connection(finding, scene, owner);
}

/* Signs of a temporary table or a sort on disk; failing those, a large write fills a binlog cache. */
static double spill_signs(const Connection *one, const Table *current, const Index *index) {
    size_t row = index_find(index, one->process.id);
    const char *state = one->process.state, *sql = one->process.sql;
    if (!process_is_working(&one->process) || one->is_victim)
        return one->rows_modified > 0 ? 1 : 0;
    if (table_number(current, row, "temp_disk_tables") > 0 || table_number(current, row, "sort_merge_passes") > 0)
        return 4;
    if (table_number(current, row, "temp_tables") > 0 || table_number(current, row, "sorts") > 0 ||
        text_contains(state, "tmp") || text_contains(state, "ort") || text_contains(state, "HEAP") ||
        text_contains(state, "altering"))
        return 3;
    if (sql_has_word(sql, "order|group|distinct|union|temporary") || sql_is_ddl(sql))
        return 2;
    return one->rows_modified > 0 ? 1 : 0;
}

static const Connection *likely_spiller(const Scene *scene) {
    const Table *current = scene_table(scene, "current_statements");
    Index index = index_by_id(current, "id");
    const Connection *best = NULL;
    double best_signs = 0, best_size = 0;
    for (const Connection *one = scene->connections; one < ARRAY_END(scene->connections, scene->count); one++) {
        double signs = spill_signs(one, current, &index), size = signs == 1 ? one->rows_modified : one->process.seconds;
        if (signs > best_signs || (best && signs == best_signs && size > best_size)) {
            best = one;
            best_signs = signs;
            best_size = size;
        }
    }
    index_free(&index);
    return best;
}

/* InnoDB's shared temporary tablespace is there, at this size, on an idle server too. */
static size_t largest_file(const Table *files) {
    enum { IBTMP_INITIAL_BYTES = 12 << 20 };
    return text_ends(table_get(files, 0, "path"), "/ibtmp1") && table_number(files, 0, "bytes") <= IBTMP_INITIAL_BYTES;
}

void diagnose_temp_files(Scene *scene, Findings *findings) {
    const Table *files = scene_table(scene, "temp_files"), *spaces = scene_table(scene, "temp_tablespaces");
    size_t row = largest_file(files);
    double largest = table_number(files, row, "bytes");
    /* Whoever asks for a snapshot wants to know, even if the growth was not seen or has been captured already. */
    if (!scene_pressed(scene, "temp_files") &&
        !(scene_fired(scene, "manual") && largest > scene_threshold(scene, "temp_files")))
        return;
    Finding *finding = finding_add(findings, scene, "temp_files", WEIGHT_CAUSE, "temp_files");
    const Connection *owner =
        table_number(spaces, 0, "bytes") >= largest / 2 ? scene_connection(scene, table_id(spaces, 0, "id")) : NULL;
    finding->likely = !owner;
    owner = owner ? owner : likely_spiller(scene);
    if (owner) {
        finding_say(finding, "Connection %s %s the temporary space. %s ", phrase_who(&owner->process).text,
                    finding->likely ? "is the likely owner of" : "owns", phrase_doing(owner).text);
        blame_statement(finding, scene, owner);
    } else {
        finding_say(finding, "Temporary space has grown, and nothing that is running accounts for it. ");
        buffer_add(&finding->hint,
                   "A temporary table lasts until its connection ends, and ibtmp1 shrinks only at a restart.");
    }
    if (largest > 0)
        finding_say(finding, "The largest file, of %s, is %s.", label_size(largest).text,
                    text_or(table_get(files, row, "path"), "?"));
    buffer_set_length(&finding->summary, strlen(text_trim(finding->summary.data)));
}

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
        blame_statement(finding, scene, owner);
    } else if (table_rows(instruments)) {
        finding_say(finding, " Its largest known use is %s, with %s.", text_or(table_get(instruments, 0, "name"), "?"),
                    label_size(table_number(instruments, 0, "bytes")).text);
    }
}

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
