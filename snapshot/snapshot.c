#include "snapshot/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/text.h"

static size_t position_of(const Snapshot *snapshot, const char *name) {
    size_t i = 0;
    while (i < snapshot->count && !text_equal(snapshot->tables[i]->name, name))
        i++;
    return i;
}

Table *snapshot_add(Snapshot *snapshot, Table *table) {
    snapshot->tables = array_grow(snapshot->tables, snapshot->count, sizeof(Table *));
    return snapshot->tables[snapshot->count++] = table;
}

void snapshot_offer(Snapshot *snapshot, Table *table) {
    size_t at = position_of(snapshot, table->name);
    if (at == snapshot->count) {
        snapshot_add(snapshot, table);
        return;
    }
    Table *earlier = snapshot->tables[at];
    bool better = !table_usable(earlier) && (table_usable(table) || earlier->status == STATUS_UNSUPPORTED);
    snapshot->tables[at] = better ? table : earlier;
    table_free(better ? earlier : table);
}

void snapshot_promote(Snapshot *snapshot, const char *name) {
    size_t at = position_of(snapshot, name);
    if (at == snapshot->count)
        return;
    Table *table = snapshot->tables[at];
    memmove(snapshot->tables + 1, snapshot->tables, at * sizeof(Table *));
    snapshot->tables[0] = table;
}

void snapshot_remove(Snapshot *snapshot, const char *name) {
    size_t at = position_of(snapshot, name);
    if (at == snapshot->count)
        return;
    table_free(snapshot->tables[at]);
    memmove(snapshot->tables + at, snapshot->tables + at + 1, (--snapshot->count - at) * sizeof(Table *));
}

Table *snapshot_find(const Snapshot *snapshot, const char *name) {
    size_t at = position_of(snapshot, name);
    return at < snapshot->count ? snapshot->tables[at] : NULL;
}

const char *snapshot_meta(const Snapshot *snapshot, const char *name) {
    return table_lookup(snapshot_find(snapshot, "meta"), name);
}

void snapshot_say(Snapshot *snapshot, const char *format, ...) {
    Buffer line = {0};
    BUFFER_FORMAT_REST(&line, format);
    escape_add(&snapshot->summary, buffer_text(&line));
    buffer_add_char(&snapshot->summary, '\n');
    buffer_free(&line);
}

void snapshot_free(Snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->count; i++)
        table_free(snapshot->tables[i]);
    free(snapshot->tables);
    buffer_free(&snapshot->summary);
    *snapshot = (Snapshot){0};
}
