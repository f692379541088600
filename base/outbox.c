#include "base/outbox.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"

enum { WAITING_BYTES_MAX = 1 << 20 };
/* Counted from when the oldest message was posted, so a reader that has stalled costs this once, not for each. */
static const double PATIENCE_SECONDS = 0.2;

typedef struct Letter {
    struct Letter *next;
    void *message;
    size_t bytes, dropped_after;
    double posted_at;
} Letter;

struct Outbox {
    DeliveryFunction *deliver;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Letter *first, *last; /* the first stays here while it is being delivered */
    size_t bytes;
};

static void *deliver_all(void *argument) {
    Outbox *outbox = argument;
    for (;;) {
        pthread_mutex_lock(&outbox->lock);
        while (!outbox->first)
            pthread_cond_wait(&outbox->changed, &outbox->lock);
        Letter *letter = outbox->first;
        size_t dropped = letter->dropped_after;
        pthread_mutex_unlock(&outbox->lock);

        outbox->deliver(letter->message, dropped);

        pthread_mutex_lock(&outbox->lock);
        outbox->first = letter->next;
        outbox->bytes -= letter->bytes;
        pthread_cond_broadcast(&outbox->changed);
        pthread_mutex_unlock(&outbox->lock);
        free(letter);
    }
    return NULL;
}

Outbox *outbox_new(const char *name, DeliveryFunction *deliver) {
    Outbox *outbox = xcalloc(1, sizeof *outbox);
    outbox->deliver = deliver;
    pthread_mutex_init(&outbox->lock, NULL);
    pthread_cond_init(&outbox->changed, NULL);
    thread_start(name, deliver_all, outbox);
    return outbox;
}

static double patience_left(const Outbox *outbox) {
    return outbox->first ? outbox->first->posted_at + PATIENCE_SECONDS - clock_steady() : 0;
}

bool outbox_post(Outbox *outbox, void *message, size_t bytes) {
    pthread_mutex_lock(&outbox->lock);
    /* The letter that carries the count of those dropped must not be the one under way. */
    bool has_room = outbox->bytes < WAITING_BYTES_MAX || outbox->first == outbox->last;
    if (has_room) {
        Letter *letter = xcalloc(1, sizeof *letter);
        *letter = (Letter){.message = message, .bytes = sizeof *letter + bytes, .posted_at = clock_steady()};
        *(outbox->first ? &outbox->last->next : &outbox->first) = letter;
        outbox->last = letter;
        outbox->bytes += letter->bytes;
        pthread_cond_broadcast(&outbox->changed);
    } else {
        outbox->last->dropped_after++;
    }
    while (patience_left(outbox) > 0)
        thread_wait(&outbox->changed, &outbox->lock, patience_left(outbox));
    pthread_mutex_unlock(&outbox->lock);
    return has_room;
}

void outbox_flush(Outbox *outbox, double seconds) {
    double until = clock_steady() + seconds;
    pthread_mutex_lock(&outbox->lock);
    while (outbox->first && seconds > 0) {
        thread_wait(&outbox->changed, &outbox->lock, seconds);
        seconds = until - clock_steady();
    }
    pthread_mutex_unlock(&outbox->lock);
}
