/* One look at the server and its host: a row of the `history` section, and that moment's `activity`. */
#pragma once

#include "config/config.h"
#include "snapshot/process.h"

/* The columns of `history` after `ts`. Released columns never move: see SAMPLE_TEXTS for where new ones go.
 * Counts are for the sample's interval. */
#define SAMPLE_METRICS(X)                                                                                              \
    X(INTERVAL, "interval_seconds")                                                                                    \
    X(STATEMENTS, "statements")                                                                                        \
    X(STATEMENT_SECONDS, "statement_seconds")                                                                          \
    X(THREADS_RUNNING, "threads_running")                                                                              \
    X(THREADS_CONNECTED, "threads_connected")                                                                          \
    X(MAX_CONNECTIONS, "max_connections")                                                                              \
    X(ACTIVE, "active_connections")                                                                                    \
    X(SLOW, "slow_connections")                                                                                        \
    X(OLDEST_STATEMENT, "oldest_statement_seconds")                                                                    \
    X(LOGINS_PENDING, "logins_pending")                                                                                \
    X(ACTIVITY_OVERFLOW, "activity_overflow")                                                                          \
    X(LOCK_WAITS, "lock_waits")                                                                                        \
    X(METADATA_LOCK_WAITS, "metadata_lock_waits")                                                                      \
    X(DEADLOCKS, "deadlocks")                                                                                          \
    X(HISTORY_LIST_LENGTH, "history_list_length")                                                                      \
    X(REPLICA_LAG, "replica_lag_seconds")                                                                              \
    X(GROUP_QUEUE, "group_queue")                                                                                      \
    X(FLOW_CONTROL, "flow_control_seconds")                                                                            \
    X(CPU, "cpu_percent")                                                                                              \
    X(IOWAIT, "iowait_percent")                                                                                        \
    X(MEMORY, "memory_percent")                                                                                        \
    X(DISK_BUSY, "disk_busy_percent")                                                                                  \
    X(SERVER_CPU, "server_cpu_percent")                                                                                \
    X(SERVER_RSS, "server_rss_bytes")                                                                                  \
    X(SELECTS, "selects")                                                                                              \
    X(INSERTS, "inserts")                                                                                              \
    X(UPDATES, "updates")                                                                                              \
    X(DELETES, "deletes")                                                                                              \
    X(COMMITS, "commits")                                                                                              \
    X(ROLLBACKS, "rollbacks")                                                                                          \
    X(LOCK_STATEMENTS, "lock_statements")                                                                              \
    X(SLOW_QUERIES, "slow_queries")                                                                                    \
    X(ROWS_SCANNED, "rows_scanned")                                                                                    \
    X(ROWS_SORTED, "rows_sorted")                                                                                      \
    X(SORT_MERGE_PASSES, "sort_merge_passes")                                                                          \
    X(TEMP_DISK_TABLES, "temp_disk_tables")                                                                            \
    X(CONNECTS, "connects")                                                                                            \
    X(ABORTED_CONNECTS, "aborted_connects")                                                                            \
    X(REFUSED_CONNECTS, "refused_connects")                                                                            \
    X(DATA_READ, "data_read_bytes")                                                                                    \
    X(DATA_WRITTEN, "data_written_bytes")                                                                              \
    X(LOG_WRITTEN, "log_written_bytes")                                                                                \
    X(UPTIME, "uptime_seconds")                                                                                        \
    X(SILENT, "silent_seconds")                                                                                        \
    X(DOWN, "down_seconds")                                                                                            \
    X(RESTARTED, "restarted")                                                                                          \
    X(STALLED, "stalled")                                                                                              \
    X(PROBE, "probe")                                                                                                  \
    X(SEMAPHORE_WAITS, "semaphore_waits")                                                                              \
    X(SEMAPHORE_LONGEST, "longest_semaphore_seconds")                                                                  \
    X(OLDEST_TRANSACTION, "oldest_transaction_seconds")                                                                \
    X(TEMP_BYTES, "temp_bytes")

/* These follow the metrics, and the variables of custom rules follow them. A column that is added after a release
 * goes between the two. */
#define SAMPLE_TEXTS(X)                                                                                                \
    X(REPLICA_ERRORS, "replica_errors")                                                                                \
    X(GROUP_MEMBERS, "group_members")                                                                                  \
    X(SERVER_ERROR, "server_error")

#define AS_COLUMN(id, name) " " name
#define HISTORY_COLUMNS "ts" SAMPLE_METRICS(AS_COLUMN) SAMPLE_TEXTS(AS_COLUMN)
#define ACTIVITY_COLUMNS "ts " PROCESSLIST_COLUMNS

#define AS_METRIC(id, name) METRIC_##id,
#define AS_TEXT(id, name) TEXT_##id,
typedef enum { SAMPLE_METRICS(AS_METRIC) METRIC_COUNT } Metric;
typedef enum { SAMPLE_TEXTS(AS_TEXT) TEXT_COUNT } SampleText;

/* This one and those after it are read only by probes. */
#define METRIC_FIRST_PROBED METRIC_SEMAPHORE_WAITS

typedef struct {
    double time;                     /* on the wall clock */
    double metrics[METRIC_COUNT];    /* NAN is unknown */
    double custom[CUSTOM_RULES_MAX]; /* the raw value of each custom rule's variable */
    char *texts[TEXT_COUNT];         /* owned; NULL is unknown */
    Table *activity;                 /* owned, or NULL: process list rows */
} Sample;

/* Everything unknown. */
Sample sample_blank(void);
/* Moves what `part` knows into `sample`, and frees the rest of it. */
void sample_merge(Sample *sample, Sample *part);
void sample_free(Sample *sample);

Table *sample_history_table(const CustomRules *rules);
Table *sample_activity_table(void);
/* Adds the sample's row to `history` and its connections to `activity`. */
void sample_write(const Sample *sample, const CustomRules *rules, Table *history, Table *activity);
/* A row of `history`, by column name, without its activity. */
Sample sample_read(const Table *history, size_t row, const CustomRules *rules);
