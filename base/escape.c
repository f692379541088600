#include "base/escape.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char NAMED_BYTES[] = "\\\t\n\r";
static const char NAMED_LETTERS[] = "\\tnr";

static bool is_harmless(uint32_t code) {
    static const struct {
        uint32_t first, last;
    } UNSAFE[] = {
        {0x80, 0x9F},           /* C1 controls */
        {0x61C, 0x61C},         /* Arabic letter mark */
        {0x200E, 0x200F},       /* direction marks */
        {0x2028, 0x202E},       /* line separators, embeddings and overrides */
        {0x2066, 0x2069},       /* isolates */
        {0xD800, 0xDFFF},       /* surrogates */
        {0x110000, UINT32_MAX}, /* beyond Unicode */
    };
    for (size_t i = 0; i < COUNT_OF(UNSAFE); i++)
        if (code >= UNSAFE[i].first && code <= UNSAFE[i].last)
            return false;
    return true;
}

/* The length of the character at `at` if it can be written as it is, else 0. */
static size_t plain_length(const unsigned char *at, size_t left) {
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7F && *at != '\\';
    size_t length = *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : 2;
    if (*at < 0xC0 || *at >= 0xF8 || length > left)
        return 0;
    uint32_t code = *at & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    return code >= SMALLEST[length] && is_harmless(code) ? length : 0;
}

static void escape_byte(Buffer *out, unsigned char byte) {
    static const char HEX[] = "0123456789ABCDEF";
    const char *named = byte ? strchr(NAMED_BYTES, byte) : NULL;
    if (named)
        buffer_append(out, (char[]){'\\', NAMED_LETTERS[named - NAMED_BYTES]}, 2);
    else
        buffer_append(out, (char[]){'\\', 'x', HEX[byte >> 4], HEX[byte & 15]}, 4);
}

void escape_append(Buffer *out, const char *bytes, size_t length) {
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        size_t plain = plain_length((const unsigned char *)bytes + at, length - at);
        at += plain;
        if (!plain) {
            buffer_append(out, bytes + written, at - written);
            escape_byte(out, (unsigned char)bytes[at]);
            written = ++at;
        }
    }
    buffer_append(out, bytes + written, length - written);
}

void escape_add(Buffer *out, const char *text) {
    escape_append(out, text, strlen(text));
}

bool escape_undo(char *text, size_t *length) {
    const char *end = text + *length;
    char *to = text;
    for (const char *at = text; at < end; at++) {
        if (*at != '\\') {
            *to++ = *at;
            continue;
        }
        const char *named = end - at > 1 && at[1] ? strchr(NAMED_LETTERS, at[1]) : NULL;
        if (named) {
            *to++ = NAMED_BYTES[named - NAMED_LETTERS];
            at++;
        } else if (end - at > 3 && at[1] == 'x' && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3])) {
            *to++ = (char)strtoul((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 3;
        } else {
            return false;
        }
    }
    *length = (size_t)(to - text);
    return true;
}
