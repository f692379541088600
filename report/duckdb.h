/* Runs the DuckDB command. Its messages go to our stderr. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct {
    pid_t pid;
    FILE *output;
} DuckDb;

/* Fails with how to get DuckDB, if it is not on PATH. */
bool duckdb_check(Error *error);
bool duckdb_start(DuckDb *duckdb, const char *script, Error *error);
/* Waits for it, and says whether the whole script ran. */
bool duckdb_finish(DuckDb *duckdb, Error *error);
bool duckdb_run(const char *script, Error *error);
