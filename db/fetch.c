/* Results into tables, by column name, within a memory budget. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "db/db.h"

/* Past the budget long cells are cut short, so that every row is still there. */
enum { CELL_LIMIT = 1 << 20, TABLE_BUDGET = 8 << 20, CELL_LIMIT_OVER_BUDGET = 1024, ROW_LIMIT = 100000 };

typedef struct {
    const DbFetch *fetch;
    Table *table;
    unsigned *sources; /* for each of the table's columns, the result's; past its last if it has none */
    size_t rows_left_out, cells_cut;
} Filler;

static unsigned find_source(const char *names, const DbRow *row) {
    for (;; names++) {
        size_t length = strcspn(names, ": ");
        for (unsigned i = 0; i < row->count; i++)
            if (strlen(row->names[i]) == length && strncasecmp(row->names[i], names, length) == 0)
                return i;
        names += length;
        if (*names != ':')
            return row->count;
    }
}

static void match_columns(Filler *filler, const DbRow *row) {
    const char *columns = filler->fetch->columns;
    filler->sources = xcalloc(filler->table->column_count, sizeof *filler->sources);
    for (size_t column = 0; column < filler->table->column_count; column++) {
        filler->sources[column] = find_source(columns, row);
        columns += strcspn(columns, " ");
        columns += strspn(columns, " ");
    }
}

static void add_row(void *context, const DbRow *row) {
    Filler *filler = context;
    Table *table = filler->table;
    if (table->row_count >= (filler->fetch->row_limit ? filler->fetch->row_limit : ROW_LIMIT)) {
        filler->rows_left_out++;
        return;
    }
    if (!filler->sources)
        match_columns(filler, row);
    size_t added = table_add_row(table);
    for (size_t column = 0; column < table->column_count; column++) {
        unsigned source = filler->sources[column];
        if (source == row->count || !row->values[source])
            continue;
        size_t limit = table->bytes < TABLE_BUDGET ? CELL_LIMIT : CELL_LIMIT_OVER_BUDGET;
        size_t length = text_cut(row->values[source], row->lengths[source], limit);
        filler->cells_cut += length < row->lengths[source];
        table_set_cell(table, added, column, row->values[source], length);
    }
}

bool db_fetch(Db *db, const DbFetch *fetch, Table *table) {
    Filler filler = {.fetch = fetch, .table = table};
    Status status = STATUS_UNSUPPORTED;
    for (size_t i = 0; status == STATUS_UNSUPPORTED && i < COUNT_OF(fetch->statements) && fetch->statements[i]; i++)
        status = (fetch->once ? db_query_once : db_query)(db, fetch->statements[i], add_row, &filler);
    free(filler.sources);
    if (status != STATUS_OK)
        table_set_status(table, status, "%s", db_failure(db)->error.text);
    else if (filler.rows_left_out)
        table_set_status(table, STATUS_TRUNCATED, "only the first %zu rows are kept", table->row_count);
    else if (filler.cells_cut)
        table_set_status(table, STATUS_TRUNCATED, "%zu very long values are cut short", filler.cells_cut);
    return table_usable(table);
}

Table *db_select(Db *db, const char *columns, const char *sql) {
    Table *table = table_new("result", columns);
    db_fetch(db, &(DbFetch){.columns = columns, .statements = {sql}}, table);
    return table;
}

double db_select_number(Db *db, const char *sql) {
    Table *result = db_select(db, "value", sql);
    double value = table_number(result, 0, "value");
    table_free(result);
    return value;
}
