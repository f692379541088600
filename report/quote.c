#include "report/quote.h"

#include <string.h>

#include "base/escape.h"

static const char SPECIALS[] = "\\\"\t\n\r";

/* For text without any special, so that each backslash in its escaped form starts a \xHH. */
static void add_plain(Buffer *out, const char *text, size_t length, const char *backslash) {
    size_t start = out->length;
    escape_append(out, text, length);
    if (out->length - start == length)
        return;
    Buffer escaped = {0};
    buffer_add(&escaped, out->data + start);
    buffer_set_length(out, start);
    for (const char *at = escaped.data; *at; at++)
        buffer_append(out, *at == '\\' ? backslash : at, *at == '\\' ? strlen(backslash) : 1);
    buffer_free(&escaped);
}

/* There is a replacement for each of SPECIALS. */
static void quote(Buffer *out, Cell cell, const char *const *replacements) {
    const char *end = cell.text + cell.length;
    buffer_add_char(out, '"');
    for (const char *at = cell.text; at < end;) {
        size_t plain = *at ? strcspn(at, SPECIALS) : 1;
        if (plain)
            add_plain(out, at, plain < (size_t)(end - at) ? plain : (size_t)(end - at), replacements[0]);
        else
            buffer_add(out, replacements[strcspn(SPECIALS, (char[]){*at, '\0'})]);
        at += plain ? plain : 1;
    }
    buffer_add_char(out, '"');
}

void quote_csv(Buffer *out, Cell cell) {
    if (cell.text)
        quote(out, cell, (const char *[]){"\\", "\"\"", "\t", "\n", "\r"});
}

int quote_read_csv(FILE *input, Buffer *text, bool *is_null) {
    int c = getc_unlocked(input);
    buffer_set_length(text, 0);
    *is_null = c == ',' || c == '\n';
    for (bool quoted = false; c != EOF && (quoted || (c != ',' && c != '\n'));) {
        int next = getc_unlocked(input);
        if (c != '"') {
            buffer_add_char(text, (char)c);
        } else if (quoted && next == '"') {
            buffer_add_char(text, '"');
            next = getc_unlocked(input);
        } else {
            quoted = !quoted;
        }
        c = next;
    }
    return c;
}

void quote_json(Buffer *out, Cell cell) {
    if (cell.text)
        quote(out, cell, (const char *[]){"\\\\", "\\\"", "\\t", "\\n", "\\r"});
    else
        buffer_add(out, "null");
}

void quote_json_text(Buffer *out, const char *text) {
    quote_json(out, (Cell){text, text ? strlen(text) : 0});
}
