/* Enforces a connection's deadlines. The client library blocks in reads, in TLS and even while freeing a result, and
 * only shutdown() on its socket frees it at once. The guard does that from a thread of its own, on a duplicate of the
 * descriptor, so that it can never hit a socket that has been closed and reused. */
#pragma once

#include <stdbool.h>

typedef struct Guard Guard;

Guard *guard_new(void);
void guard_free(Guard *guard);
/* The socket to guard from now on, or -1. */
void guard_watch(Guard *guard, int socket);
void guard_arm(Guard *guard, double seconds);
/* True if the deadline struck since guard_arm. */
bool guard_disarm(Guard *guard);
/* From any thread: cuts the connection now, and every later one at once. */
void guard_abort(Guard *guard);
bool guard_aborted(Guard *guard);
