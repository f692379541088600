/* Tables for people to read. */
#pragma once

#include "base/buffer.h"
#include "snapshot/table.h"

/* Appends the column names and the rows, aligned, with numbers to the right. Cells are escaped, and NULL is \N. */
void render_table(const Table *table, Buffer *out);
