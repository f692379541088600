/* One snapshot without a daemon, through the same capture. It has no history, and deletes nothing from the ring. */
#pragma once

#include "config/config.h"

/* Puts the file's path in `path`. A file is written even for a server that cannot be read: that returns false too. */
bool direct_snapshot(Config *config, Buffer *path, Error *error);
