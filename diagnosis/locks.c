/* Lock chains, each followed to its root: a blocker that is not itself waiting. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnosis/wait_graph.h"
#include "snapshot/sql.h"

enum { ROOTS_WALKED = 200, ROOTS_REPORTED = 5, RELAYS_SHOWN = 3 };

static const char *const KINDS[] = {
    [HOLDS_ROW] = "row_lock", [HOLDS_METADATA] = "metadata_lock", [HOLDS_GLOBAL] = "global_lock"};
#define METADATA_INSTRUMENT "performance_schema_instrument='wait/lock/metadata/sql/mdl=ON'"

typedef struct {
    Connection *root;
    const Edge *lock; /* one of the root's own edges, of the kind that hurts most */
    size_t victims, direct;
    double longest_wait;
    bool likely, blocks_applier;
    Label relays; /* direct waiters that hold others up in turn */
    const Connection *schema_change;
} Chain;

typedef struct {
    WaitGraph graph;
    size_t *first_edge; /* for each connection, where the edges that it blocks start */
    unsigned *depth;    /* in the present walk; 0 is not reached */
    Connection **queue;
} Walker;

static size_t place_of(const Walker *walker, const Connection *connection) {
    return (size_t)(connection - walker->graph.scene->connections);
}

static int by_blocker(const void *left, const void *right) {
    const Edge *a = left, *b = right;
    return a->blocker != b->blocker ? COMPARE(a->blocker, b->blocker) : COMPARE(a->waiter, b->waiter);
}

static Walker walker_new(const Scene *scene) {
    Walker walker = {
        .graph = wait_graph_build(scene),
        .first_edge = xcalloc(scene->count + 1, sizeof(size_t)),
        .depth = xcalloc(scene->count, sizeof(unsigned)),
        .queue = xcalloc(scene->count, sizeof(Connection *)),
    };
    WaitGraph *graph = &walker.graph;
    array_sort(graph->edges, graph->count, sizeof(Edge), by_blocker);
    for (size_t i = 0; i < graph->count; i++)
        walker.first_edge[place_of(&walker, graph->edges[i].blocker) + 1]++;
    for (size_t i = 0; i < scene->count; i++)
        walker.first_edge[i + 1] += walker.first_edge[i];
    return walker;
}

static void walker_free(Walker *walker) {
    wait_graph_free(&walker->graph);
    free(walker->first_edge);
    free(walker->depth);
    free(walker->queue);
}

static void note_victim(Chain *chain, const Edge *edge, bool direct) {
    const Connection *victim = edge->waiter;
    chain->direct += direct;
    chain->longest_wait = fmax(chain->longest_wait, connection_waited(victim));
    chain->blocks_applier |= process_is_system(&victim->process);
    if (direct && (!chain->lock || (chain->lock->likely && !edge->likely)))
        chain->lock = edge;
    if (!chain->schema_change && direct &&
        (sql_is_ddl(victim->process.sql) || sql_starts_with(victim->process.sql, "flush|lock")))
        chain->schema_change = victim;
}

/* Breadth first, leaving the victims in the queue. `holding` limits the first step to one kind; -1 allows all. */
static Chain walk(Walker *walker, Connection *root, int holding) {
    Chain chain = {.root = root};
    size_t relays = 0;
    memset(walker->depth, 0, walker->graph.scene->count * sizeof *walker->depth);
    walker->queue[0] = root;
    walker->depth[place_of(walker, root)] = 1;
    for (size_t next = 0; next <= chain.victims; next++) {
        size_t at = place_of(walker, walker->queue[next]), before = chain.victims;
        for (size_t i = walker->first_edge[at]; i < walker->first_edge[at + 1]; i++) {
            const Edge *edge = &walker->graph.edges[i];
            if (walker->depth[place_of(walker, edge->waiter)] ||
                (!next && holding >= 0 && (int)edge->holding != holding))
                continue;
            walker->depth[place_of(walker, edge->waiter)] = walker->depth[at] + 1;
            walker->queue[++chain.victims] = edge->waiter;
            note_victim(&chain, edge, next == 0);
        }
        if (walker->depth[at] == 2 && chain.victims > before && relays++ < RELAYS_SHOWN)
            chain.relays = label_format("%s%s%ju", chain.relays.text, relays > 1 ? ", " : "",
                                        (uintmax_t)walker->queue[next]->process.id);
    }
    return chain;
}

static Chain chain_from(Walker *walker, Connection *root) {
    Chain worst = {0};
    for (int holding = HOLDS_ROW; holding <= HOLDS_GLOBAL; holding++) {
        Chain part = walk(walker, root, holding);
        if (part.victims > worst.victims)
            worst = part;
    }
    Chain chain = walk(walker, root, -1);
    chain.lock = worst.lock;
    chain.likely = worst.lock && worst.lock->likely;
    return chain;
}

/* On a busy, healthy server someone is always waiting for an instant. */
static bool matters(const Scene *scene, size_t victims, double longest_wait, const Connection *root) {
    if (longest_wait >= 2 || (root && connection_since(root) >= 2 && !scene_is_routine(scene)))
        return true;
    if (scene_pressed(scene, "lock_waits|metadata_lock_waits|response_time") && victims >= 2)
        return true;
    return root && !scene_is_routine(scene) && victims >= 3 && !process_is_working(&root->process);
}

static Label table_of(const Edge *edge) {
    const char *table = edge->inferred_table ? edge->inferred_table->text : edge->table;
    const char *schema = edge->schema;
    if (text_empty(table))
        return label_format("%s", text_or(schema, ""));
    if (!schema && !strchr(table, '.'))
        schema = edge->waiter->process.db;
    return label_format("%s%s%s", text_or(schema, ""), text_empty(schema) ? "" : ".", table);
}

static void describe(Finding *finding, const Chain *chain, const char *table) {
    const Connection *root = chain->root;
    if (root->process.id)
        finding_say(finding, "Connection %s", phrase_who(&root->process).text);
    else
        finding_say(finding, "Transaction %ju", (uintmax_t)root->trx_id);
    finding_say(finding, "%s%s blocks %s",
                root->prepared && !process_is_working(&root->process) ? ", a prepared XA transaction," : "",
                chain->likely ? " likely" : "", label_count((double)chain->victims, "other").text);
    if (chain->relays.text[0])
        finding_say(finding, ", through %s,", chain->relays.text);
    if (chain->lock->holding == HOLDS_GLOBAL)
        finding_say(finding, " with a global read or backup lock");
    else if (*table)
        finding_say(finding, " %son %s", chain->lock->holding == HOLDS_METADATA ? "with a metadata lock " : "", table);
    if (text_ends(finding->summary.data, ","))
        buffer_set_length(&finding->summary, finding->summary.length - 1);
    finding_say(finding, ". %s", phrase_doing(root).text);
    if (chain->longest_wait >= 1)
        finding_say(finding, " The longest wait is %s.", label_duration(chain->longest_wait).text);
    if (chain->blocks_applier)
        finding_say(finding, " The replication applier is among the blocked.");
}

static void add_hints(const Scene *scene, Finding *finding, const Chain *chain) {
    const Table *waits = snapshot_find(scene->snapshot, "lock_waits");
    if (chain->lock->rivals) {
        buffer_separate(&finding->hint, " ");
        buffer_printf(&finding->hint, "%s %s.",
                      chain->likely ? "It could also be" : "Also holding it:", chain->lock->rivals->text);
    }
    if (chain->schema_change && chain->victims > chain->direct) {
        buffer_separate(&finding->hint, " ");
        buffer_printf(&finding->hint, "Or KILL QUERY %ju; gives up the statement that the rest queue behind (%s).",
                      (uintmax_t)chain->schema_change->process.id, phrase_sql(chain->schema_change->process.sql).text);
    }
    if (!chain->likely)
        return;
    if (chain->lock->holding == HOLDS_ROW && waits && !table_usable(waits)) {
        buffer_separate(&finding->hint, " ");
        buffer_printf(&finding->hint, "Inferred from InnoDB status. The lock tables were not read: %s.",
                      text_or(waits->note, ""));
    } else if (chain->lock->holding != HOLDS_ROW && !scene_table(scene, "metadata_locks")) {
        hint_instruments(scene, finding, "be certain", METADATA_INSTRUMENT);
    }
}

static Label triggers_explained(const Scene *scene, Holding holding, size_t victims, bool blocks_applier) {
    return label_format("%s%s%s", holding == HOLDS_ROW ? "lock_waits" : "metadata_lock_waits",
                        3 * victims >= scene_working(scene) ? "|running_threads|response_time" : "",
                        blocks_applier ? "|replica_lag|group_queue" : "");
}

static void report(const Scene *scene, Findings *findings, const Chain *chain) {
    const Edge *lock = chain->lock;
    Label explains = triggers_explained(scene, lock->holding, chain->victims, chain->blocks_applier);
    Finding *finding = finding_add(findings, scene, KINDS[lock->holding], WEIGHT_BLOCKER, explains.text);
    bool is_the_trigger =
        (scene_fired(scene, "connections") && 3 * chain->victims >= scene->count) ||
        (scene_fired(scene, "long_transaction") && chain->root->age > scene_threshold(scene, "long_transaction"));
    if (is_the_trigger && finding->weight < WEIGHT_EXPLAINS_TRIGGER)
        finding->weight += WEIGHT_EXPLAINS_TRIGGER;
    Label table = table_of(lock);
    finding->victims = (double)chain->victims;
    finding->likely = chain->likely;
    finding_blame(finding, &chain->root->process);
    describe(finding, chain, table.text);
    finding_end_connection(finding, scene, chain->root);
    add_hints(scene, finding, chain);
    past_explain(scene, chain->root,
                 &(LockClue){lock->holding, table.text[0] ? table.text : NULL, lock->key, lock->waiter->process.sql},
                 finding);
}

static int worst_first(const void *left, const void *right) {
    const Chain *a = left, *b = right;
    if (a->victims != b->victims)
        return COMPARE(b->victims, a->victims);
    return a->likely != b->likely ? a->likely - b->likely
                                  : COMPARE(connection_since(b->root), connection_since(a->root));
}

static Chain *find_chains(Walker *walker, size_t *count) {
    const Scene *scene = walker->graph.scene;
    Chain *chains = NULL;
    for (size_t i = 0, walked = 0; i < scene->count && walked < ROOTS_WALKED; i++) {
        Connection *root = &scene->connections[i];
        if (walker->first_edge[i] == walker->first_edge[i + 1] || walker->graph.has_edge[i] ||
            connection_is_waiting(root))
            continue;
        walked++;
        Chain chain = chain_from(walker, root);
        bool reported = chain.lock && (matters(scene, chain.victims, chain.longest_wait, root) ||
                                       (chain.blocks_applier && scene_fired(scene, "replica_lag")));
        for (size_t victim = 1; victim <= chain.victims; victim++) {
            walker->queue[victim]->blocked_by = root;
            walker->queue[victim]->is_victim |= reported;
        }
        if (reported)
            *ARRAY_ADD(chains, *count) = chain;
    }
    array_sort(chains, *count, sizeof *chains, worst_first);
    return chains;
}

static Holding holding_awaited(const Connection *connection) {
    return connection->lock_wait == WAIT_NONE     ? HOLDS_ROW
           : connection->lock_wait == WAIT_GLOBAL ? HOLDS_GLOBAL
                                                  : HOLDS_METADATA;
}

static bool is_unexplained(const Connection *connection, Holding holding) {
    return connection_is_waiting(connection) && !connection->blocked_by && holding_awaited(connection) == holding;
}

/* Better to say that the holder is unknown than to blame a bystander. */
static void report_unexplained(Scene *scene, Findings *findings, Holding holding) {
    static const char *const LOCKS[] = {"a row lock", "a metadata lock", "a global read or backup lock"};
    const Connection *longest = NULL;
    size_t count = 0;
    for (const Connection *waiter = scene->connections; waiter < ARRAY_END(scene->connections, scene->count);
         waiter++) {
        count += is_unexplained(waiter, holding);
        if (is_unexplained(waiter, holding) && (!longest || connection_waited(waiter) > connection_waited(longest)))
            longest = waiter;
    }
    if (!longest || !matters(scene, count, connection_waited(longest), NULL))
        return;
    for (Connection *waiter = scene->connections; waiter < ARRAY_END(scene->connections, scene->count); waiter++)
        waiter->is_victim |= is_unexplained(waiter, holding);
    Finding *finding = finding_add(findings, scene, KINDS[holding], WEIGHT_CAUSE,
                                   triggers_explained(scene, holding, count, false).text);
    finding->victims = (double)count;
    finding->likely = true;
    finding_say(finding, "%s %s for %s whose holder could not be identified. Connection %s has waited longest, %s.",
                label_count((double)count, "connection").text, count == 1 ? "waits" : "wait", LOCKS[holding],
                phrase_who(&longest->process).text, label_duration(connection_waited(longest)).text);
    finding_set_sql(finding, "waiting", longest->process.sql);
    if (holding != HOLDS_ROW && !scene_table(scene, "metadata_locks"))
        hint_instruments(scene, finding, "name the holder", METADATA_INSTRUMENT);
}

void diagnose_locks(Scene *scene, Findings *findings) {
    Walker walker = walker_new(scene);
    size_t count = 0;
    Chain *chains = find_chains(&walker, &count);
    for (size_t i = 0; i < count && i < ROOTS_REPORTED; i++)
        report(scene, findings, &chains[i]);
    for (Holding holding = HOLDS_ROW; holding <= HOLDS_GLOBAL; holding++)
        report_unexplained(scene, findings, holding);
    free(chains);
    walker_free(&walker);
}
