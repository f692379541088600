/* The names of the ring's files: Sun/2026-10-04T23-48-03Z_2.incident.lock_waits.gz */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order in which retention gives them up. */
typedef enum { KIND_STATEMENTS, KIND_ROUTINE, KIND_FOLLOWUP, KIND_INCIDENT } FileKind;

typedef struct {
    int64_t time;
    unsigned copy; /* 1 for the first file of a name */
    FileKind kind;
    char trigger[64]; /* empty for routine and statement files */
} RingName;

typedef struct {
    char text[128];
} NameText;

const char *ring_kind_name(FileKind kind);
/* "Sun". */
NameText ring_name_folder(const RingName *name);
NameText ring_name_file(const RingName *name);
/* True only for a file name that ring_name_file could have made. */
bool ring_name_parse(const char *file, RingName *name);
