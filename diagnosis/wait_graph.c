/* The edges that the server's lock tables state. */
#include "diagnosis/wait_graph.h"

#include <stdlib.h>

#include "base/text.h"

enum { EDGES_MAX = 100000 };

Edge *wait_graph_add(WaitGraph *graph, Connection *waiter, Connection *blocker, Holding holding, bool likely) {
    if (!waiter || !blocker || waiter == blocker || graph->count == EDGES_MAX)
        return NULL;
    graph->has_edge[waiter - graph->scene->connections] = true;
    Edge *edge = ARRAY_ADD(graph->edges, graph->count);
    *edge = (Edge){.waiter = waiter, .blocker = blocker, .holding = holding, .likely = likely};
    return edge;
}

static void add_row_locks(WaitGraph *graph) {
    const Scene *scene = graph->scene;
    const Table *waits = scene_table(scene, "lock_waits");
    for (size_t row = 0; row < table_rows(waits); row++) {
        Connection *blocker = table_id(waits, row, "blocking_id")
                                  ? scene_connection(scene, table_id(waits, row, "blocking_id"))
                                  : scene_transaction(scene, table_id(waits, row, "blocking_trx_id"));
        Connection *waiter = scene_connection(scene, table_id(waits, row, "waiting_id"));
        Edge *edge = wait_graph_add(graph, waiter && waiter->waits_for_row ? waiter : NULL, blocker, HOLDS_ROW,
                                    text_equal(table_get(waits, row, "confidence"), "likely"));
        if (edge) {
            edge->table = table_get(waits, row, "object");
            edge->key = table_get(waits, row, "lock_key");
        }
    }
}

/* The server's two compatibility matrices: a request waits for the granted locks that it conflicts with, and lets
 * stronger requests that are still waiting go first. The last two rows are for whole scopes, such as the server. */
enum {
    S = 1,
    SH = 2,
    SR = 4,
    SW = 8,
    SWLP = 16,
    SU = 32,
    SRO = 64,
    SNW = 128,
    SNRW = 256,
    X = 512,
    IX = 1024,
    SS = 2048
};

typedef struct {
    const char *names;
    unsigned bit, granted_conflicts, pending_conflicts;
} LockType;

static const LockType LOCK_TYPES[] = {
    {"SHARED", S, X, X},
    {"SHARED_HIGH_PRIO", SH, X, 0},
    {"SHARED_READ", SR, SNRW | X, SNRW | X},
    {"SHARED_WRITE", SW, SRO | SNW | SNRW | X, SNW | SNRW | X},
    {"SHARED_WRITE_LOW_PRIO", SWLP, SRO | SNW | SNRW | X, SRO | SNW | SNRW | X},
    {"SHARED_UPGRADABLE", SU, SU | SNW | SNRW | X, X},
    {"SHARED_READ_ONLY", SRO, SW | SWLP | SNRW | X, SW | SNRW | X},
    {"SHARED_NO_WRITE", SNW, SW | SWLP | SU | SNW | SNRW | X, X},
    {"SHARED_NO_READ_WRITE", SNRW, SR | SW | SWLP | SU | SRO | SNW | SNRW | X, X},
    {"EXCLUSIVE", X, ~0U, 0},
    {"INTENTION_EXCLUSIVE|BACKUP_DML|BACKUP_TRANS_DML|BACKUP_SYS_DML|BACKUP_DDL|BACKUP_COMMIT|BACKUP_ALTER_COPY", IX,
     SS | X, SS | X},
    {"BACKUP_FTWRL1|BACKUP_FTWRL2|BACKUP_START|BACKUP_FLUSH|BACKUP_WAIT_FLUSH|BACKUP_WAIT_DDL|BACKUP_WAIT_COMMIT|"
     "BACKUP_BLOCK_DDL",
     SS, IX | X, X},
};

typedef struct {
    Connection *owner;
    const char *scope, *schema, *name;
    const LockType *type;
    bool pending;
} Lock;

static bool is_global(const char *scope) {
    return text_among(scope, "GLOBAL|COMMIT|BACKUP|BACKUP LOCK|BACKUP TABLES");
}

static const LockType *type_of(const char *name, const char *scope) {
    if (text_equal(name, "SHARED") && (is_global(scope) || text_among(scope, "SCHEMA|TABLESPACE")))
        return &LOCK_TYPES[COUNT_OF(LOCK_TYPES) - 1];
    for (size_t i = 0; i < COUNT_OF(LOCK_TYPES); i++)
        if (text_among(name, LOCK_TYPES[i].names))
            return &LOCK_TYPES[i];
    return NULL;
}

static int by_object(const void *left, const void *right) {
    const Lock *a = left, *b = right;
    int order = text_compare(a->name, b->name);
    order = order ? order : text_compare(a->schema, b->schema);
    return order ? order : text_compare(a->scope, b->scope);
}

static Lock *read_locks(const Scene *scene, size_t *count) {
    const Table *table = scene_table(scene, "metadata_locks");
    Lock *locks = NULL;
    for (size_t row = 0; row < table_rows(table); row++) {
        const char *scope = table_get(table, row, "object_type"), *status = table_get(table, row, "status");
        Lock lock = {scene_connection(scene, table_id(table, row, "id")),
                     scope,
                     table_get(table, row, "object_schema"),
                     table_get(table, row, "object_name"),
                     type_of(table_get(table, row, "lock_type"), scope),
                     text_equal(status, "PENDING")};
        /* Waiting in GET_LOCK() is an application's own choice. */
        if (lock.owner && lock.type && text_among(status, "GRANTED|PENDING") && !text_starts(scope, "USER"))
            *ARRAY_ADD(locks, *count) = lock;
    }
    array_sort(locks, *count, sizeof *locks, by_object);
    return locks;
}

static void add_conflicts(WaitGraph *graph, const Lock *request, const Lock *first, const Lock *end) {
    for (const Lock *other = first; other < end; other++) {
        unsigned conflicts = other->pending ? request->type->pending_conflicts : request->type->granted_conflicts;
        if (!(conflicts & other->type->bit))
            continue;
        Holding holding = is_global(request->scope) ? HOLDS_GLOBAL : HOLDS_METADATA;
        Edge *edge = wait_graph_add(graph, request->owner, other->owner, holding, false);
        if (edge) {
            edge->schema = request->schema;
            edge->table = request->name;
        }
    }
}

static void add_metadata_locks(WaitGraph *graph) {
    size_t count = 0;
    Lock *locks = read_locks(graph->scene, &count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_object(&locks[first], &locks[end]) == 0)
            end++;
        for (size_t i = first; i < end; i++)
            if (locks[i].pending)
                add_conflicts(graph, &locks[i], locks + first, locks + end);
    }
    free(locks);
}

WaitGraph wait_graph_build(const Scene *scene) {
    WaitGraph graph = {scene, .has_edge = xcalloc(scene->count, sizeof(bool))};
    add_row_locks(&graph);
    add_metadata_locks(&graph);
    wait_graph_infer(&graph);
    return graph;
}

void wait_graph_free(WaitGraph *graph) {
    for (size_t i = 0; i < graph->count; i++) {
        free(graph->edges[i].inferred_table);
        free(graph->edges[i].rivals);
    }
    free(graph->edges);
    free(graph->has_edge);
}
