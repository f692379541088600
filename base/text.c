#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool text_empty(const char *text) {
    return !text || !*text;
}

const char *text_or(const char *text, const char *fallback) {
    return text && *text ? text : fallback;
}

bool text_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool text_equal_nocase(const char *a, const char *b) {
    return a && b && strcasecmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix) {
    return text && strlen(text) >= strlen(suffix) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool text_contains(const char *text, const char *part) {
    return text_after(text, part) != NULL;
}

const char *text_after(const char *text, const char *marker) {
    const char *found = text && marker ? strstr(text, marker) : NULL;
    return found ? found + strlen(marker) : NULL;
}

bool text_span_among(const char *word, size_t length, const char *choices) {
    for (const char *choice = choices;; choice++) {
        const char *end = strchrnul(choice, '|');
        if ((size_t)(end - choice) == length && strncasecmp(word, choice, length) == 0)
            return true;
        if (!*end)
            return false;
        choice = end;
    }
}

bool text_among(const char *word, const char *choices) {
    return word && text_span_among(word, strlen(word), choices);
}

bool text_lists(const char *list, const char *item, size_t length) {
    for (; list; list = text_after(list, ","))
        if (strcspn(list, ",") == length && strncmp(list, item, length) == 0)
            return true;
    return false;
}

int text_compare(const char *a, const char *b) {
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

double text_number(const char *text) {
    if (!text)
        return NAN;
    /* Nearly every number is a plain integer, for which strtod is many times slower than this. */
    enum { EXACT_DIGITS = 15 };
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < EXACT_DIGITS && text[digits] >= '0' && text[digits] <= '9'; digits++)
        whole = whole * 10 + (uint64_t)(text[digits] - '0');
    if (digits && (!text[digits] || text[digits] == ' '))
        return (double)whole;
    char *end = NULL;
    double value = strtod(text, &end);
    return end == text || !isfinite(value) ? NAN : value;
}

uint64_t text_id(const char *text) {
    return text ? strtoull(text, NULL, 10) : 0;
}

size_t text_cut(const char *text, size_t length, size_t limit) {
    if (length <= limit)
        return length;
    for (int back = 0; back < 3 && limit > 0 && ((unsigned char)text[limit] & 0xC0) == 0x80; back++)
        limit--;
    return limit;
}

char *text_next_line(char **cursor) {
    return text_empty(*cursor) ? NULL : strsep(cursor, "\n");
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

void text_lower(char *text) {
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

void text_copy(char *to, size_t size, const char *text) {
    text = text_or(text, "");
    size_t length = text_cut(text, strnlen(text, size), size - 1);
    memmove(to, text, length);
    to[length] = '\0';
}

uint64_t text_hash(const char *text) {
    uint64_t hash = 14695981039346656037U; /* FNV-1a */
    for (text = text_or(text, ""); *text; text++)
        hash = (hash ^ (unsigned char)*text) * 1099511628211U;
    return hash;
}

size_t text_distance(const char *a, const char *b) {
    size_t length = strlen(b);
    size_t *row = xcalloc(length + 1, sizeof *row);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            size_t shift = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replace < shift ? replace : shift;
        }
    }
    size_t distance = row[length];
    free(row);
    return distance;
}
