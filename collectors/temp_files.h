/* The server's temporary space. All of it is among the process's open files: sort spills and binlog caches as deleted
 * files, whose names say nothing, and temporary tables under names that each version chooses. */
#pragma once

#include "snapshot/table.h"

/* The total of a `temp_files` section; NAN if it was not read. */
double temp_files_total(const Table *table);
