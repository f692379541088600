/* One line on a terminal that says how far a long job has got. Silent in a pipe, and for jobs that end quickly. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *what;
    double next;
    bool shown;
} Progress;

Progress progress_start(const char *what);
void progress_show(Progress *progress, size_t done, size_t total);
/* Before any other message, and at the end. */
void progress_clear(Progress *progress);
