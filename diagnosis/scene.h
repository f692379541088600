/* A snapshot arranged for reasoning: each connection joined with its transaction. Borrows the snapshot. */
#pragma once

#include "snapshot/index.h"
#include "snapshot/process.h"
#include "snapshot/snapshot.h"

typedef struct Connection {
    Process process; /* id 0 is a prepared XA transaction that has lost its connection */
    LockWait lock_wait;

    bool in_transaction, waits_for_row, prepared, rolling_back, in_innodb_status, keeps_view;
    uint64_t trx_id, row_writer, read_view;
    double age, wait_seconds, rows_locked, rows_modified;
    const char *awaited_table;

    /* Set by the lock diagnosis, so that later ones do not blame a victim. */
    const struct Connection *blocked_by; /* the root of its chain */
    bool is_victim;
} Connection;

typedef struct {
    const Snapshot *snapshot;
    Connection *connections; /* by id, without the recorder's own */
    size_t count;
    const Table *history, *activity;
} Scene;

Scene scene_build(const Snapshot *snapshot);
void scene_free(Scene *scene);
/* NULL unless the section was really read. */
const Table *scene_table(const Scene *scene, const char *name);
Connection *scene_connection(const Scene *scene, uint64_t id);
Connection *scene_transaction(const Scene *scene, uint64_t trx_id);
size_t scene_working(const Scene *scene);

bool scene_is_routine(const Scene *scene);
/* Whether a value of `meta` that lists connections has this one. */
bool scene_meta_lists(const Scene *scene, const char *name, uint64_t id);
/* Whether any of the `|`-separated triggers fired for this snapshot. */
bool scene_fired(const Scene *scene, const char *triggers);
/* Whether any of them fired, or is above its threshold. */
bool scene_pressed(const Scene *scene, const char *triggers);
/* NAN if the trigger is off. */
double scene_threshold(const Scene *scene, const char *trigger);
/* A metric's last known value among the last few samples, or NAN. */
double scene_latest(const Scene *scene, const char *metric);

bool connection_is_waiting(const Connection *connection);
/* How long it has waited for its lock. */
double connection_waited(const Connection *connection);
/* How long it has been doing what it does: its transaction's age, or else its statement's or its idleness. */
double connection_since(const Connection *connection);
