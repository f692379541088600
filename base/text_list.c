#include "base/text_list.h"

#include <stdlib.h>

#include "base/alloc.h"

void text_list_add(TextList *list, const char *text) {
    *ARRAY_ADD(list->items, list->count) = xstrdup(text);
}

void text_list_free(TextList *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (TextList){0};
}
