/* What one file holds: a summary for people, and sections. A zeroed Snapshot is empty. It owns its tables. */
#pragma once

#include "base/buffer.h"
#include "snapshot/table.h"

typedef struct {
    Buffer summary; /* escaped lines, without their `# ` */
    Table **tables;
    size_t count;
} Snapshot;

/* Takes the table and returns it. */
Table *snapshot_add(Snapshot *snapshot, Table *table);
/* The same, for a section that has two sources: the earlier table stays, unless only the new one was read. */
void snapshot_offer(Snapshot *snapshot, Table *table);
/* Moves the named section, if it is there, to the front. */
void snapshot_promote(Snapshot *snapshot, const char *name);
void snapshot_remove(Snapshot *snapshot, const char *name);
Table *snapshot_find(const Snapshot *snapshot, const char *name);
/* A value of the `meta` section, or NULL. */
const char *snapshot_meta(const Snapshot *snapshot, const char *name);
/* Adds one line to the summary. Whatever the text holds, it stays one line. */
PRINTF_LIKE(2, 3) void snapshot_say(Snapshot *snapshot, const char *format, ...);
void snapshot_free(Snapshot *snapshot);
