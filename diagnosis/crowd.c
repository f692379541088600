#include "diagnosis/crowd.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "snapshot/sql.h"

uint64_t crowd_key(const Process *process, CrowdKey by) {
    if (by == BY_STATE)
        return text_hash(process->state);
    if (by == BY_ACCOUNT)
        return text_hash(process->user) * 31 + text_hash(process_host(process).text);
    /* Samples keep only the start of a statement, so only the start of its shape may count. */
    enum { SHAPE_PREFIX = 300 };
    Buffer shape = {0};
    sql_shape(process->sql, &shape);
    buffer_set_length(&shape, shape.length < SHAPE_PREFIX ? shape.length : SHAPE_PREFIX);
    uint64_t key = text_hash(process->user) * 31 + text_hash(shape.data);
    buffer_free(&shape);
    return key;
}

void crowd_add(Crowd *crowd, const Process *process, CrowdKey by) {
    *ARRAY_ADD(crowd->people, crowd->count) = (Person){*process, crowd_key(process, by)};
}

static int longest_first(const Person *a, const Person *b) {
    int order = COMPARE(fmax(0, b->process.seconds), fmax(0, a->process.seconds));
    return order ? order : COMPARE(a->process.id, b->process.id);
}

static int by_key(const void *left, const void *right) {
    const Person *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : longest_first(a, b);
}

static int largest_first(const void *left, const void *right) {
    const Group *a = left, *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : longest_first(a->members, b->members);
}

void crowd_sort(Crowd *crowd) {
    array_sort(crowd->people, crowd->count, sizeof(Person), by_key);
    for (size_t i = 0; i < crowd->count; i++) {
        if (i == 0 || crowd->people[i].key != crowd->people[i - 1].key)
            ARRAY_ADD(crowd->groups, crowd->group_count)->members = &crowd->people[i];
        crowd->groups[crowd->group_count - 1].size++;
    }
    array_sort(crowd->groups, crowd->group_count, sizeof(Group), largest_first);
}

void crowd_free(Crowd *crowd) {
    free(crowd->people);
    free(crowd->groups);
}
