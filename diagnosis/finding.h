/* One conclusion, and the functions that draw them. */
#pragma once

#include "diagnosis/phrase.h"
#include "diagnosis/scene.h"

/* Causes stand above their symptoms. A finding that explains a trigger that fired rises above all that do not. */
typedef enum {
    WEIGHT_BACKGROUND = 10, /* worth knowing, but hurts nobody yet */
    WEIGHT_SYMPTOM = 20,
    WEIGHT_LOAD = 30,
    WEIGHT_CAUSE = 40,
    WEIGHT_BLOCKER = 50,
    WEIGHT_OUTAGE = 60,
    WEIGHT_EXPLAINS_TRIGGER = 100,
} Weight;

typedef struct {
    const char *kind;
    double weight;
    size_t order;
    uint64_t connection_id; /* 0 if it names none */
    const char *user, *host;
    double victims;
    bool likely;
    Buffer summary, sql, action, cost, hint;
    const char *sql_label; /* "it ran", by default */
} Finding;

typedef struct {
    Finding **items;
    size_t count;
} Findings;

/* `explains` lists the triggers that this finding would account for, separated by `|`. */
Finding *finding_add(Findings *findings, const Scene *scene, const char *kind, Weight weight, const char *explains);
bool findings_have(const Findings *findings, const char *kinds);
/* The `findings` section. Frees the findings. */
Table *findings_finish(Findings *findings);

PRINTF_LIKE(2, 3) void finding_say(Finding *finding, const char *format, ...);
void finding_blame(Finding *finding, const Process *process);
void finding_set_sql(Finding *finding, const char *label, const char *sql);
/* Sets the statement that ends the connection's transaction or lock, and what that costs. */
void finding_end_connection(Finding *finding, const Scene *scene, const Connection *connection);
/* Blames the connection for what it is running, and says how to end it. */
void finding_blame_running(Finding *finding, const Scene *scene, const Connection *owner);
/* Sets the statement that ends what the connection is running. */
void finding_end_statement(Finding *finding, const Connection *connection);

/* One for each family of cause, in the order in which they run: later ones leave the earlier ones' victims alone. */
typedef void Diagnoser(Scene *scene, Findings *findings);
Diagnoser diagnose_outage, diagnose_restart, diagnose_locks, diagnose_purge_lag, diagnose_long_transactions,
    diagnose_semaphores, diagnose_load, diagnose_cpu, diagnose_logins, diagnose_connections, diagnose_temp_files,
    diagnose_memory, diagnose_deadlock, diagnose_replicas, diagnose_group, diagnose_stall, diagnose_departed;

/* From the statements that have ended: who held a lock for a second or more, up to some time in the given stretch,
 * while others waited. Its `sql` is NULL if nobody did. */
Process departed_lock_holder(const Scene *scene, double from, double to);
/* The `long_transactions` section, or NULL if there are none. */
Table *long_transactions_table(const Scene *scene);
