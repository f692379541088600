/* The one escaping that guards files, logs and the terminal: the result is valid UTF-8 on one line, with no control
 * or text-direction character, and can be turned back into the exact bytes. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

void escape_append(Buffer *out, const char *bytes, size_t length);
void escape_add(Buffer *out, const char *text);
/* Undoes the escaping in place and updates `*length`. False for a sequence that escape_append never writes. */
bool escape_undo(char *text, size_t *length);
