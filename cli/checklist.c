#include "cli/checklist.h"

#include "base/escape.h"
#include "base/label.h"

void checklist_add(Checklist *list, Mark mark, const char *topic, const char *format, ...) {
    static const char *const MARKS[] = {"ok", "note", "advice", "MISSING"};
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    buffer_printf(&list->lines, "%-8s %-12s ", MARKS[mark], topic);
    escape_add(&list->lines, buffer_text(&text));
    buffer_add_char(&list->lines, '\n');
    buffer_free(&text);
    list->counts[mark]++;
}

/* Not the usual escaping, which would double the backslashes of a statement that is to be pasted. */
static void add_line(Buffer *lines, Buffer *line) {
    for (const char *c = buffer_text(line); *c; c++)
        buffer_add_char(lines, *((unsigned char)*c < ' ' ? "?" : c));
    buffer_add_char(lines, '\n');
    buffer_free(line);
}

void checklist_add_sql(Checklist *list, Buffer *statement) {
    add_line(&list->sql, statement);
}

void checklist_add_option(Checklist *list, Buffer *option) {
    add_line(&list->options, option);
}

Buffer checklist_finish(Checklist *list) {
    Buffer text = list->lines;
    if (list->sql.length)
        buffer_printf(&text, "\nRun on the server, as an administrator:\n\n%s", list->sql.data);
    if (list->options.length)
        buffer_printf(&text, "\nAdd to my.cnf, for the server's next start:\n\n[mysqld]\n%s", list->options.data);
    if (list->counts[MARK_MISSING])
        buffer_printf(&text, "\n%s to mend.\n", label_count((double)list->counts[MARK_MISSING], "problem").text);
    else
        buffer_printf(&text, "\nReady to record%s.\n",
                      list->counts[MARK_ADVICE] ? "; snapshots will tell more with the advice above" : "");
    buffer_free(&list->sql);
    buffer_free(&list->options);
    return text;
}
