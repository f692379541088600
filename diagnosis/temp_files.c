/* Who uses the temporary space. */
#include <string.h>

#include "base/text.h"
#include "diagnosis/finding.h"
#include "snapshot/sql.h"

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
        finding_blame_running(finding, scene, owner);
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
