/* Small string helpers. They take NULL, which stands for an unknown text and matches nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"

/* What the names of sections, columns and triggers are made of. */
#define TEXT_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

bool text_empty(const char *text);
NEVER_NULL const char *text_or(const char *text, const char *fallback);
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
bool text_contains(const char *text, const char *part);
/* What follows the first `marker`, or NULL. */
const char *text_after(const char *text, const char *marker);
/* Whether `word` is one of the `|`-separated `choices`, in any case. */
bool text_among(const char *word, const char *choices);
bool text_span_among(const char *word, size_t length, const char *choices);
/* Whether the first `length` bytes of `item` are one of the entries of a comma-separated list. */
bool text_lists(const char *list, const char *item, size_t length);
/* Orders NULL first. */
int text_compare(const char *a, const char *b);

/* The number that the text starts with, or NAN. */
double text_number(const char *text);
/* The unsigned integer that the text starts with, or 0. Exact above 2^53, as ids need. */
uint64_t text_id(const char *text);

/* The longest length up to `limit` that does not split a UTF-8 character. */
size_t text_cut(const char *text, size_t length, size_t limit);
/* Ends the line at `*cursor` in place, moves the cursor past it and returns it; NULL at the end. */
char *text_next_line(char **cursor);
/* Strips white space from both ends in place. */
char *text_trim(char *text);
void text_lower(char *text);
/* Copies as much as fits. */
void text_copy(char *to, size_t size, const char *text);

uint64_t text_hash(const char *text);
/* The fewest single-character edits from `a` to `b`, in any case. */
size_t text_distance(const char *a, const char *b);
