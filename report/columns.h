/* What type a column has once it leaves the text format. Types go by name and never by content, so that every
 * host's export has the same schema. */
#pragma once

#include <stdbool.h>

typedef enum {
    COLUMN_ANY, /* not known: in SQLite each cell is a number if it looks like one, and in Parquet it is text */
    COLUMN_TEXT,
    COLUMN_TIME,
    COLUMN_ID,
    COLUMN_COUNT,
    COLUMN_NUMBER,
    COLUMN_REAL,
} ColumnType;

ColumnType column_type(const char *section, const char *column);
const char *column_sqlite_type(ColumnType type);
const char *column_duckdb_type(ColumnType type);
/* Whether loaders and exports use this name for a column of their own. */
bool column_is_reserved(const char *column);
