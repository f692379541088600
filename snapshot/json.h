/* Cells as JSON. Every result is a new reference. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "snapshot/table.h"

/* null for NULL. Bytes that are not UTF-8, which JSON cannot hold, come in the file format's escaping. */
json_t *json_from_text(const char *bytes, size_t length);
/* A whole number where it is one. null for NULL. */
json_t *json_from_number(const char *text);
/* An object of the row's cells, each cut at `limit` bytes. The `|`-separated `numeric` columns are numbers; the rest
 * are always strings, so that a field keeps one type whatever it holds. */
json_t *json_from_row(const Table *table, size_t row, const char *numeric, size_t limit);
/* Appends the value on one line. */
void json_append(const json_t *value, Buffer *out);
