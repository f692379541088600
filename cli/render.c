#include "cli/render.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"

/* A longer cell pushes its own row aside rather than widen all the others. */
enum { WIDTH_MAX = 80 };

typedef struct {
    size_t width;
    bool has_text;
} Layout;

/* Line 0 is the heading. Returns the width in characters. */
static size_t cell_text(const Table *table, size_t line, size_t column, Buffer *text) {
    const char *name = table->columns[column];
    Cell cell = line ? table_cell(table, line - 1, column) : (Cell){name, strlen(name)};
    buffer_set_length(text, 0);
    if (cell.text)
        escape_append(text, cell.text, cell.length);
    else
        buffer_add(text, "\\N");
    size_t width = 0;
    for (const char *at = buffer_text(text); *at; at++)
        width += (*at & 0xC0) != 0x80;
    return width;
}

static Layout measure(const Table *table, size_t column, Buffer *text) {
    Layout layout = {0};
    for (size_t line = 0; line <= table->row_count; line++) {
        size_t width = cell_text(table, line, column, text);
        if (width > layout.width)
            layout.width = width < WIDTH_MAX ? width : WIDTH_MAX;
        const char *value = line ? table_cell(table, line - 1, column).text : NULL;
        layout.has_text |= value && value[strspn(value, "0123456789.-+e")];
    }
    return layout;
}

void render_table(const Table *table, Buffer *out) {
    Buffer text = {0};
    Layout *layouts = xcalloc(table->column_count + 1, sizeof *layouts);
    for (size_t column = 0; column < table->column_count; column++)
        layouts[column] = measure(table, column, &text);
    for (size_t line = 0; line <= table->row_count; line++) {
        int owed = 0; /* spaces are written only once something follows them */
        for (size_t column = 0; column < table->column_count; column++) {
            size_t width = cell_text(table, line, column, &text);
            int padding = width < layouts[column].width ? (int)(layouts[column].width - width) : 0;
            buffer_printf(out, "%*s%s", owed + (layouts[column].has_text ? 0 : padding), "", buffer_text(&text));
            owed = 2 + (layouts[column].has_text ? padding : 0);
        }
        buffer_add_char(out, '\n');
    }
    free(layouts);
    buffer_free(&text);
}
