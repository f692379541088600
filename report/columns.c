#include "report/columns.h"

#include <string.h>

#include "base/text.h"

static const struct {
    const char *sqlite, *duckdb;
    const char *names, *endings; /* endings follow an underscore */
} TYPES[] = {
    [COLUMN_ANY] = {"", "VARCHAR", "", ""},
    [COLUMN_TEXT] =
        {"TEXT", "VARCHAR",
         "server|user|host|db|sql|info|digest|shape|line|name|state|command|type|kind|note|reason|detail|"
         "summary|action|hint|error|message|path|object|object_schema|lock_key|xid|channel|member|member_id|"
         "view_id|version|source|replica_errors|group_members",
         "sql|error|name|host|state|gtids|file"},
    [COLUMN_TIME] = {"TEXT", "TIMESTAMP", "ts|end_ts|snapshot_ts", ""},
    [COLUMN_ID] = {"INTEGER", "UBIGINT",
                   "id|thread_id|event_id|connection_id|waiting_id|blocking_id|worker_id|os_thread|pid|inode|instance",
                   "trx_id|thread_id|position"},
    [COLUMN_COUNT] = {"INTEGER", "BIGINT",
                      "rank|victims|time|rows|rows_examined|rows_sent|rows_affected|rows_modified|rows_locked|"
                      "tables_locked|lock_structs|no_index|temp_tables|temp_disk_tables|sorts|sort_rows|sort_passes|"
                      "sort_merge_passes|errno|nesting|calls|errors|executions|bytes|allocations|handles|in_use|streak|"
                      "captures|threads|sockets|reads|writes|sectors_read|sectors_written|in_flight|waits",
                      "errno|bytes|packets|errors|drops|queue|merged|inodes|port"},
    [COLUMN_NUMBER] = {"NUMERIC", "DOUBLE", "events|threshold", "us|ms"},
    [COLUMN_REAL] = {"REAL", "DOUBLE", "seconds|avg10|avg60|avg300", "seconds|percent"},
};

static ColumnType type_by_name(const char *column) {
    for (size_t type = COLUMN_TEXT; type < COUNT_OF(TYPES); type++)
        if (text_among(column, TYPES[type].names))
            return (ColumnType)type;
    for (const char *ending = text_after(column, "_"); !text_empty(ending); ending = text_after(ending, "_"))
        for (size_t type = COLUMN_TEXT; type < COUNT_OF(TYPES); type++)
            if (text_among(ending, TYPES[type].endings))
                return (ColumnType)type;
    return COLUMN_ANY;
}

ColumnType column_type(const char *section, const char *column) {
    if (text_equal(section, "meta") && text_equal(column, "value"))
        return COLUMN_TEXT;
    if (text_equal(section, "host_cpu") && !text_among(column, "cpu|server|snapshot_ts"))
        return COLUMN_COUNT;
    if (text_equal(column, "trx_id"))
        return COLUMN_ID;
    if (!text_equal(section, "history"))
        return type_by_name(column);
    ColumnType type = text_starts(column, "status_") ? COLUMN_ANY : type_by_name(column);
    return type == COLUMN_ANY || type == COLUMN_COUNT ? COLUMN_NUMBER : type;
}

const char *column_sqlite_type(ColumnType type) {
    return TYPES[type].sqlite;
}

const char *column_duckdb_type(ColumnType type) {
    return TYPES[type].duckdb;
}

bool column_is_reserved(const char *column) {
    return text_among(column, "server|snapshot_ts|section|date|row_order|rowid");
}
