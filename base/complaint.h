/* A fault that may last. It is logged when it starts, then less and less often, and its end is announced. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* A zeroed Complaint is at rest; each belongs to one thread. */
typedef struct {
    double since, next_reminder;
    uint64_t said[4]; /* hashes of the texts that were logged, so that a new cause is told at once */
    unsigned said_count;
} Complaint;

PRINTF_LIKE(2, 3) void complaint_raise(Complaint *complaint, const char *format, ...);
/* Logs the message only if the complaint was raised. */
PRINTF_LIKE(2, 3) void complaint_end(Complaint *complaint, const char *format, ...);
