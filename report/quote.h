/* Users' text for formats that demand valid UTF-8. Bytes that are not, and control characters other than tabs and
 * line ends, become \xHH as in the recordings. */
#pragma once

#include "base/buffer.h"
#include "snapshot/table.h"

/* In double quotes; NULL is nothing at all. */
void quote_csv(Buffer *out, Cell cell);
/* A string, or null. */
void quote_json(Buffer *out, Cell cell);
void quote_json_text(Buffer *out, const char *text);
