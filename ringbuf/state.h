/* What the daemon keeps across restarts: one hidden file in the ring's folder, in the snapshot format. */
#pragma once

#include "ringbuf/ring.h"
#include "snapshot/snapshot.h"

/* A moment on both clocks. Within one boot the steady clock tells how long ago it was, whatever the wall clock did. */
typedef struct {
    char boot_id[40];
    double steady, wall;
} Moment;

Moment moment_now(void);

/* Adds the section that says when the state was taken, with the ring's clock. */
void state_add_clock(Snapshot *state, const Moment *now, const RingClock *clock);
/* Restores the ring's clock, and returns the steady time, in this boot's terms, at which the state was taken. */
double state_read_clock(const Snapshot *state, const Moment *now, RingClock *clock);

bool state_save(Ring *ring, const Snapshot *state, Error *error);
/* No file gives an empty state. A damaged one is an error, and gives an empty state too. */
bool state_load(Ring *ring, Snapshot *state, Error *error);
