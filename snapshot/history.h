/* The recent samples, in bounded memory. Each has a serial number, from 0, so that a reader can ask for those that it
 * has not yet seen, whatever the wall clock did. A zeroed History is empty. */
#pragma once

#include "snapshot/sample.h"
#include "snapshot/snapshot.h"

typedef struct {
    Sample sample;
    double steady_time;
} HistoryEntry;

typedef struct {
    HistoryEntry *entries; /* a ring, indexed by serial number */
    size_t capacity;
    uint64_t first, end;     /* serial numbers: the oldest held, and the next to come */
    uint64_t first_activity; /* those before it have lost their activity to the budget */
    size_t activity_bytes;
} History;

/* Takes the sample. Samples before serial `keep_from` are dropped once they are older than `keep_seconds`. */
void history_add(History *history, Sample *sample, double now, double keep_seconds, uint64_t keep_from);
/* The serial number of the first sample taken at or after a steady time. */
uint64_t history_since(const History *history, double steady_time);
/* Adds the `history` and `activity` sections, from serial `from` on. */
void history_write(const History *history, uint64_t from, const CustomRules *rules, Snapshot *snapshot);
/* Keeps the samples' custom values with their variables when a reload changes the rules. */
void history_change_rules(History *history, const CustomRules *before, const CustomRules *after);
void history_free(History *history);
