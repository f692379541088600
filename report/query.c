#include "report/query.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

static sqlite3_stmt *prepare(sqlite3 *db, const char *format, va_list arguments) {
    char *sql = sqlite3_vmprintf(format, arguments);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

sqlite3_stmt *query_prepare(sqlite3 *db, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *statement = prepare(db, format, arguments);
    va_end(arguments);
    return statement;
}

bool query_run(sqlite3 *db, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int result = sqlite3_exec(db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return result == SQLITE_OK;
}

Table *query_table(sqlite3 *db, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *statement = prepare(db, format, arguments);
    va_end(arguments);
    if (!statement)
        return NULL;
    Table *table = query_blank_table(statement);
    while (query_next(statement))
        query_add_row(statement, table);
    if (sqlite3_finalize(statement) == SQLITE_OK)
        return table;
    table_free(table);
    return NULL;
}

Table *query_table_names(sqlite3 *db) {
    return query_table(db, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'");
}

bool query_next(sqlite3_stmt *statement) {
    return sqlite3_step(statement) == SQLITE_ROW;
}

Table *query_blank_table(sqlite3_stmt *statement) {
    Table *table = table_new("result", "");
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column);
        table_add_column(table, name, strlen(name));
    }
    return table;
}

Cell query_cell(sqlite3_stmt *statement, int column) {
    bool real = sqlite3_column_type(statement, column) == SQLITE_FLOAT;
    const char *text = (const char *)sqlite3_column_text(statement, column);
    size_t length = (size_t)sqlite3_column_bytes(statement, column);
    /* A recording says 95, and SQLite 95.0. */
    return (Cell){text, real && text_ends(text, ".0") ? length - 2 : length};
}

void query_add_row(sqlite3_stmt *statement, Table *table) {
    size_t row = table_add_row(table);
    for (size_t column = 0; column < table->column_count; column++) {
        Cell cell = query_cell(statement, (int)column);
        if (cell.text)
            table_set_cell(table, row, column, cell.text, cell.length);
    }
}
