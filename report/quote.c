#include "report/quote.h"

#include <string.h>

#include "base/escape.h"

/* Each byte of `specials` is written as the matching replacement. */
static void quote(Buffer *out, Cell cell, const char *specials, const char *const *replacements) {
    size_t start = 0;
    buffer_add_char(out, '"');
    for (size_t at = 0; at < cell.length; at++) {
        const char *special = cell.text[at] ? strchr(specials, cell.text[at]) : NULL;
        if (!special)
            continue;
        escape_append(out, cell.text + start, at - start);
        buffer_add(out, replacements[special - specials]);
        start = at + 1;
    }
    escape_append(out, cell.text + start, cell.length - start);
    buffer_add_char(out, '"');
}

void quote_csv(Buffer *out, Cell cell) {
    if (cell.text)
        quote(out, cell, "\"\\\t\n\r", (const char *[]){"\"\"", "\\", "\t", "\n", "\r"});
}
