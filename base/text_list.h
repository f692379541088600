/* A list that owns its texts. A zeroed TextList is empty. */
#pragma once

#include <stddef.h>

typedef struct {
    char **items;
    size_t count;
} TextList;

/* Adds a copy. NULL stays NULL, and so can end a list of arguments. */
void text_list_add(TextList *list, const char *text);
void text_list_free(TextList *list);
