/* A Config while it is being loaded, with where each setting was given, so that errors can point there. */
#pragma once

#include "config/settings.h"

typedef enum { FROM_DEFAULT, FROM_FILE, FROM_COMMAND_LINE } Layer;

typedef struct {
    Layer layer;
    size_t line;
} Origin;

typedef struct {
    Config *config;
    const char *path;
    Origin *origins; /* one for each of SETTINGS */
    Error *error;
} Draft;

Origin *draft_origin(const Draft *draft, const char *key);
bool draft_given(const Draft *draft, const char *key);
/* Both return false, with "file:line: " before the message. */
PRINTF_LIKE(3, 4) bool draft_fail_at(const Draft *draft, Origin origin, const char *format, ...);
bool draft_fail(const Draft *draft, const char *key, const char *problem);

/* Checks the settings against each other, and works out the defaults that depend on others. */
bool draft_settle(Draft *draft);
/* Reads defaultsFile and passwordFile into the mysql group. */
bool draft_read_credentials(Draft *draft);
