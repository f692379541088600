#include "diagnosis/finding.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "snapshot/layouts.h"
#include "snapshot/sql.h"

enum { SQL_LIMIT = 4096 };

Finding *finding_add(Findings *findings, const Scene *scene, const char *kind, Weight weight, const char *explains) {
    Finding *finding = xcalloc(1, sizeof *finding);
    *finding = (Finding){.kind = kind, .weight = weight, .order = findings->count, .sql_label = "it ran"};
    finding->weight += scene_fired(scene, explains) ? WEIGHT_EXPLAINS_TRIGGER : 0;
    findings->items = array_grow(findings->items, findings->count, sizeof(Finding *));
    return findings->items[findings->count++] = finding;
}

bool findings_have(const Findings *findings, const char *kinds) {
    for (size_t i = 0; i < findings->count; i++)
        if (text_among(findings->items[i]->kind, kinds))
            return true;
    return false;
}

static int by_rank(const void *left, const void *right) {
    const Finding *a = *(Finding *const *)left, *b = *(Finding *const *)right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->order, b->order);
}

static const char *text_if_any(const Buffer *buffer) {
    return buffer->length ? buffer->data : NULL;
}

static void add_row(Table *table, const Finding *finding) {
    TABLE_ADD(table, label_format("%zu", table->row_count + 1).text, finding->kind,
              finding->connection_id ? label_id(finding->connection_id).text : NULL, finding->user,
              label_number(finding->victims).text, finding->likely ? "likely" : "certain",
              text_if_any(&finding->summary), text_if_any(&finding->action), text_if_any(&finding->sql), finding->host,
              finding->sql.length ? finding->sql_label : NULL, text_if_any(&finding->cost),
              text_if_any(&finding->hint));
}

Table *findings_finish(Findings *findings) {
    Table *table = table_new("findings", FINDINGS_COLUMNS);
    array_sort(findings->items, findings->count, sizeof(Finding *), by_rank);
    for (size_t i = 0; i < findings->count; i++) {
        Finding *finding = findings->items[i];
        add_row(table, finding);
        Buffer *texts[] = {&finding->summary, &finding->sql, &finding->action, &finding->cost, &finding->hint};
        for (size_t text = 0; text < COUNT_OF(texts); text++)
            buffer_free(texts[text]);
        free(finding);
    }
    free(findings->items);
    return table;
}

void finding_say(Finding *finding, const char *format, ...) {
    BUFFER_FORMAT_REST(&finding->summary, format);
}

void finding_blame(Finding *finding, const Process *process) {
    finding->connection_id = process->id;
    finding->user = process->user;
    finding->host = process->host;
}

void finding_set_sql(Finding *finding, const char *label, const char *sql) {
    sql = text_or(sql, "");
    finding->sql_label = label;
    buffer_set_length(&finding->sql, 0);
    buffer_append(&finding->sql, sql, text_cut(sql, strlen(sql), SQL_LIMIT));
}

static void end_prepared(Finding *finding, const Scene *scene, const Connection *connection) {
    const Table *xids = scene_table(scene, "xa_prepared");
    if (table_rows(xids) == 1)
        buffer_printf(&finding->action, "XA ROLLBACK %s;", text_or(table_get(xids, 0, "xid"), ""));
    else
        buffer_add(&finding->action, "XA RECOVER; -- then XA ROLLBACK with its xid");
    buffer_printf(&finding->cost, "rolls back %s, so ask its coordinator first: it may need XA COMMIT%s",
                  label_count(fmax(0, connection->rows_modified), "row").text,
                  connection->process.id ? "; its connection must be closed before another can do either" : "");
}

void finding_end_connection(Finding *finding, const Scene *scene, const Connection *connection) {
    const Process *process = &connection->process;
    if (connection->prepared && !process_is_working(process)) {
        end_prepared(finding, scene, connection);
    } else if (connection->rolling_back) {
        buffer_printf(&finding->hint, "It is already rolling back, with %s to go. Nothing hurries that.",
                      label_count(connection->rows_modified, "row").text);
    } else if (process_is_system(process)) {
        buffer_separate(&finding->hint, " ");
        buffer_add(&finding->hint, "It is one of the server's own threads: do not kill it.");
    } else {
        buffer_printf(&finding->action, "KILL %ju;", (uintmax_t)process->id);
        if (sql_is_ddl(process->sql))
            buffer_add(&finding->cost, "abandons the schema change");
        else if (connection->rows_modified > 0)
            buffer_printf(&finding->cost, "rolls back %s", label_count(connection->rows_modified, "row").text);
        else
            buffer_add(&finding->cost, "rolls back nothing");
    }
}

void finding_end_statement(Finding *finding, const Connection *connection) {
    buffer_printf(&finding->action, "KILL QUERY %ju;", (uintmax_t)connection->process.id);
    if (connection->rows_modified > 0)
        buffer_printf(&finding->cost, "rolls back up to %s", label_count(connection->rows_modified, "row").text);
    else
        buffer_add(&finding->cost, "rolls back nothing");
}

Phrase phrase_who(const Process *process) {
    Phrase phrase;
    Label host = process_host(process);
    snprintf(phrase.text, sizeof phrase.text, "%ju (%.100s%s%s)", (uintmax_t)process->id,
             text_or(process->user, "no longer connected"), host.text[0] ? "@" : "", host.text);
    return phrase;
}

Phrase phrase_doing(const Connection *connection) {
    const Process *process = &connection->process;
    Label now = label_duration(fmin(process->seconds, connection->age)), age = label_duration(connection->age);
    Phrase phrase;
    if (connection->prepared && !process_is_working(process))
        snprintf(phrase.text, sizeof phrase.text, "It began %s ago, and waits to be committed.", age.text);
    else if (connection->rolling_back || !process->command)
        snprintf(phrase.text, sizeof phrase.text, "Its transaction began %s ago.", age.text);
    else if (connection->age > process->seconds + 2)
        snprintf(phrase.text, sizeof phrase.text, "It has been %s for %s, in a transaction that began %s ago.",
                 process_is_idle(process) ? "idle" : "running a statement", now.text, age.text);
    else if (process_is_idle(process))
        snprintf(phrase.text, sizeof phrase.text, "It has been idle%s for %s.",
                 connection->in_transaction ? " in a transaction" : "", now.text);
    else
        snprintf(phrase.text, sizeof phrase.text, "It has been running for %s.", now.text);
    return phrase;
}

Phrase phrase_sql(const char *sql) {
    enum { HEAD = 140, TAIL = 70 };
    Buffer line = {0};
    for (const char *c = text_or(sql, ""); *c; c++)
        if (!isspace((unsigned char)*c) || (line.length && c[1] && !isspace((unsigned char)c[1])))
            buffer_add_char(&line, *(isspace((unsigned char)*c) ? " " : c));
    Phrase phrase;
    if (line.length <= HEAD + TAIL + 10)
        text_copy(phrase.text, sizeof phrase.text, line.data);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*s ... %s", (int)text_cut(line.data, line.length, HEAD), line.data,
                 line.data + text_cut(line.data, line.length, line.length - TAIL));
    buffer_free(&line);
    return phrase;
}

Phrase phrase_quoted(const char *text) {
    Phrase phrase = {"'"};
    size_t length = 1;
    for (text = text_or(text, ""); *text && length < sizeof phrase.text - 4; text++) {
        if (*text == '\'' || *text == '\\')
            phrase.text[length++] = *text;
        phrase.text[length++] = *text;
    }
    phrase.text[length] = '\'';
    return phrase;
}

Label phrase_time(const Table *samples, size_t row) {
    return label_format("%.8s", text_or(text_after(table_get(samples, row, "ts"), "T"), "?"));
}
