/* Reads a my.cnf as the mysql client does. The client library's own reader ignores a missing file and `ssl-mode`, and
 * runs `init-command`, so it is not used. */
#pragma once

#include "base/error.h"

/* `name` is lower case with dashes and without `loose-`; `value` is NULL for a bare flag. False stops the reading. */
typedef bool OptionFunction(void *context, const char *name, const char *value, Error *error);

/* Calls `take` for each option of the client groups, in order, following !include and !includedir. */
bool option_file_read(const char *path, OptionFunction *take, void *context, Error *error);
