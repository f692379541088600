#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(Buffer *buffer, size_t extra) {
    size_t needed = buffer->length + extra + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed + needed / 2 + 32;
        buffer->data = xrealloc(buffer->data, buffer->capacity);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_set_length(Buffer *buffer, size_t length) {
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void buffer_append(Buffer *buffer, const void *bytes, size_t length) {
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer_set_length(buffer, buffer->length + length);
}

void buffer_add(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_add_char(Buffer *buffer, char c) {
    *buffer_reserve(buffer, 1) = c;
    buffer_set_length(buffer, buffer->length + 1);
}

void buffer_separate(Buffer *buffer, const char *separator) {
    if (buffer->length)
        buffer_add(buffer, separator);
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    enum { USUAL = 127 };
    va_list again;
    va_copy(again, arguments);
    int printed = vsnprintf(buffer_reserve(buffer, USUAL), USUAL + 1, format, arguments);
    size_t length = printed > 0 ? (size_t)printed : 0;
    if (length > USUAL)
        vsnprintf(buffer_reserve(buffer, length), length + 1, format, again);
    va_end(again);
    buffer_set_length(buffer, buffer->length + length);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    BUFFER_FORMAT_REST(buffer, format);
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

char *buffer_take(Buffer *buffer) {
    char *text = buffer->data ? buffer->data : xcalloc(1, 1);
    *buffer = (Buffer){0};
    return text;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

char *xformat(const char *format, ...) {
    Buffer buffer = {0};
    BUFFER_FORMAT_REST(&buffer, format);
    return buffer_take(&buffer);
}
