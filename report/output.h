/* A result file that appears whole or not at all: written beside its place under a hidden name, then renamed. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *path;
    char *staged;
    int fd;
} Output;

/* After a start that succeeds, call exactly one of the other two. */
bool output_start(Output *output, const char *path, Error *error);
bool output_finish(Output *output, Error *error);
void output_abandon(Output *output);
