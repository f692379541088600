/* Whole-file reads and writes. Failures return false with errno set. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Replaces `out` with the file's content. Beyond `limit` bytes it fails with EFBIG, keeping the first `limit`. */
bool file_read(const char *path, size_t limit, Buffer *out);
bool file_read_fd(int fd, size_t limit, Buffer *out);
bool file_write_fd(int fd, const char *bytes, size_t length);
/* A descriptor from which these bytes can be read, or -1. */
int file_in_memory(const char *bytes, size_t length);
/* Closes `fd`, if it is open, and leaves errno as it was. */
void file_close(int fd);
/* The text after its UTF-8 byte-order mark, if it has one. */
char *file_skip_bom(char *text);
