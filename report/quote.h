/* Users' text for formats that demand valid UTF-8. Bytes that are not, and control characters other than tabs and
 * line ends, become \xHH as in the recordings. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "snapshot/table.h"

/* In double quotes; NULL is nothing at all. */
void quote_csv(Buffer *out, Cell cell);
/* Reads one such field and returns what ended it. DuckDB quotes every value, so nothing at all is NULL. */
int quote_read_csv(FILE *input, Buffer *text, bool *is_null);
/* A string, or null. */
void quote_json(Buffer *out, Cell cell);
void quote_json_text(Buffer *out, const char *text);
