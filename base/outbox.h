/* Hands messages to a reader that can stall, as the journal does when its disk hangs, without stalling the sender.
 * A message is normally delivered by the time that it has been posted. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Outbox Outbox;
/* Runs on the outbox's thread, and takes the message. `dropped` counts those that came after it and found no room. */
typedef void DeliveryFunction(void *message, size_t dropped);

/* It lasts as long as the process. */
Outbox *outbox_new(const char *name, DeliveryFunction *deliver);
/* False if too much is waiting: the message then stays with the caller. */
bool outbox_post(Outbox *outbox, void *message, size_t bytes);
/* Waits until all is delivered, for at most `seconds`. */
void outbox_flush(Outbox *outbox, double seconds);
