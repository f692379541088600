/* Why a call failed, in words for the user. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

typedef struct {
    char text[768];
} Error;

/* Returns false, so that `return error_set(...)` reports a failure. The arguments may include the old text. */
PRINTF_LIKE(2, 3) bool error_set(Error *error, const char *format, ...);
