/* A growing byte string, always NUL-terminated. A zeroed Buffer is empty and ready for use. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/alloc.h"

typedef struct {
    char *data;
    size_t length, capacity;
} Buffer;

/* Room for `extra` more bytes. After filling some of it, call buffer_set_length. */
NEVER_NULL char *buffer_reserve(Buffer *buffer, size_t extra);
void buffer_set_length(Buffer *buffer, size_t length);

void buffer_append(Buffer *buffer, const void *bytes, size_t length);
void buffer_add(Buffer *buffer, const char *text);
void buffer_add_char(Buffer *buffer, char c);
/* Adds `separator` unless the buffer is empty. */
void buffer_separate(Buffer *buffer, const char *separator);
PRINTF_LIKE(2, 3) void buffer_printf(Buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments);
/* In a function that ends in `format, ...`: appends what its caller asked for. */
#define BUFFER_FORMAT_REST(buffer, format)                                                                             \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        buffer_vprintf(buffer, format, arguments);                                                                     \
        va_end(arguments);                                                                                             \
    } while (0)

NEVER_NULL const char *buffer_text(const Buffer *buffer);
/* Hands the text to the caller, who frees it, and leaves the buffer empty. */
NEVER_NULL char *buffer_take(Buffer *buffer);
void buffer_free(Buffer *buffer);

/* A formatted string that the caller frees. */
NEVER_NULL PRINTF_LIKE(1, 2) char *xformat(const char *format, ...);
