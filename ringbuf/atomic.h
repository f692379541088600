/* Files that appear whole or not at all: written under a temporary name, synced, and renamed. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/label.h"

/* Each returns false or -1 with errno set. */

/* Writes and syncs a hidden file of mode 0640 in the folder, and tells its name. */
bool atomic_stage(int folder, const Buffer *content, Label *staged);
/* Gives a staged file its name. With `replace` false it fails with EEXIST rather than overwrite, and stays staged. */
bool atomic_publish(int folder, const char *staged, const char *name, bool replace);
/* Both steps, replacing any file of that name. */
bool atomic_replace(int folder, const char *name, const Buffer *content);
bool atomic_is_staged_name(const char *name);

/* Opens a folder inside another, creating it if need be, and never through a symbolic link. */
int atomic_open_folder(int parent, const char *name);
/* Opens a folder, creating it and its parents if need be. */
int atomic_open_path(const char *path);
