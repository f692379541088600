/* Groups connections that have something in common, largest group first. */
#pragma once

#include "snapshot/process.h"

typedef enum { BY_SHAPE_AND_USER, BY_ACCOUNT, BY_STATE } CrowdKey;

typedef struct {
    Process process;
    uint64_t key;
} Person;

typedef struct {
    const Person *members; /* the longest running first */
    size_t size;
} Group;

/* A zeroed Crowd is empty. Add everyone, then sort. */
typedef struct {
    Person *people;
    size_t count;
    Group *groups;
    size_t group_count;
} Crowd;

uint64_t crowd_key(const Process *process, CrowdKey by);
void crowd_add(Crowd *crowd, const Process *process, CrowdKey by);
void crowd_sort(Crowd *crowd);
void crowd_free(Crowd *crowd);
