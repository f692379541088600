/* Small helpers around SQLite. Formats are SQLite's own: %Q for a value and "%w" for a name. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "snapshot/table.h"

/* NULL on failure, which sqlite3_errmsg explains. */
sqlite3_stmt *query_prepare(sqlite3 *db, const char *format, ...);
bool query_run(sqlite3 *db, const char *format, ...);
/* All rows of a query, or NULL on failure. */
Table *query_table(sqlite3 *db, const char *format, ...);
/* The names of the database's tables, in the column `name`. */
Table *query_table_names(sqlite3 *db);

bool query_next(sqlite3_stmt *statement);
/* A table with the statement's columns and no rows. */
Table *query_blank_table(sqlite3_stmt *statement);
/* A cell of the current row as text, which lasts until the next step. */
Cell query_cell(sqlite3_stmt *statement, int column);
void query_add_row(sqlite3_stmt *statement, Table *table);
