/* What each trigger measures. The engine decides what follows from it. */
#pragma once

#include "triggers/triggers.h"

typedef enum {
    STYLE_THRESHOLD, /* judged by probes; needs a streak; cooldown and backoff */
    STYLE_SAMPLE,    /* judged on every sample; no streak; cooldown and backoff */
    STYLE_LONE,      /* judged by probes; no streak; a cooldown of its own, which never grows */
    STYLE_EVENT,     /* once each time that it happens, whatever the cooldown, and starts none */
} TriggerStyle;

typedef enum {
    VERDICT_UNKNOWN,
    VERDICT_CLEAR,
    VERDICT_LINGERING, /* below the threshold, but the violation that was captured is not over */
    VERDICT_EXCEEDED,
} Verdict;

typedef struct {
    Triggers *triggers;
    const TriggerConfig *config;
    Sample *sample;
    double now;
    size_t id;
    TriggerSlot *slot;
} Trial;

TriggerStyle catalog_style(size_t id);
/* NAN if the trigger is off or has none. */
double catalog_threshold(const Triggers *triggers, const TriggerConfig *config, size_t id);
/* Sets the slot's value and, for a violation, its detail. */
Verdict catalog_judge(const Trial *trial);
/* Takes from every sample what a later probe will need. */
void catalog_observe(Triggers *triggers, const Sample *sample, double now);
/* Tells a trigger that its violation has been captured. */
void catalog_captured(Triggers *triggers, size_t id);

/* Sets the slot's detail, and returns VERDICT_EXCEEDED. */
PRINTF_LIKE(2, 3) Verdict trial_exceeded(const Trial *trial, const char *format, ...);

Verdict events_judge_replica_error(const Trial *trial);
Verdict events_judge_unresponsive(const Trial *trial);
Verdict events_judge_restart(const Trial *trial);
Verdict events_judge_group(const Trial *trial);
