#include "db/guard.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

struct Guard {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int socket;
    double deadline; /* INFINITY while disarmed */
    double wakes_at; /* the thread sleeps on through disarming, so most statements never wake it */
    bool struck, aborted, stopping;
};

static void cut(const Guard *guard) {
    if (guard->socket >= 0)
        shutdown(guard->socket, SHUT_RDWR);
}

static void *watch(void *argument) {
    Guard *guard = argument;
    pthread_mutex_lock(&guard->lock);
    while (!guard->stopping) {
        double now = clock_steady();
        if (now >= guard->deadline) {
            cut(guard);
            guard->struck = true;
            guard->deadline = INFINITY;
        }
        if (guard->wakes_at <= now || guard->deadline < guard->wakes_at)
            guard->wakes_at = guard->deadline;
        thread_wait(&guard->changed, &guard->lock, guard->wakes_at - now);
    }
    pthread_mutex_unlock(&guard->lock);
    return NULL;
}

Guard *guard_new(void) {
    Guard *guard = xcalloc(1, sizeof *guard);
    guard->socket = -1;
    guard->deadline = guard->wakes_at = INFINITY;
    pthread_cond_init(&guard->changed, NULL);
    pthread_mutex_init(&guard->lock, NULL);
    guard->thread = thread_start("deadline", watch, guard);
    return guard;
}

void guard_free(Guard *guard) {
    pthread_mutex_lock(&guard->lock);
    guard->stopping = true;
    pthread_cond_signal(&guard->changed);
    pthread_mutex_unlock(&guard->lock);
    pthread_join(guard->thread, NULL);
    file_close(guard->socket);
    pthread_cond_destroy(&guard->changed);
    pthread_mutex_destroy(&guard->lock);
    free(guard);
}

void guard_watch(Guard *guard, int socket) {
    pthread_mutex_lock(&guard->lock);
    file_close(guard->socket);
    guard->socket = socket >= 0 ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (guard->aborted)
        cut(guard);
    pthread_mutex_unlock(&guard->lock);
}

void guard_arm(Guard *guard, double seconds) {
    pthread_mutex_lock(&guard->lock);
    guard->struck = false;
    guard->deadline = clock_steady() + seconds;
    if (guard->deadline < guard->wakes_at) {
        guard->wakes_at = guard->deadline;
        pthread_cond_signal(&guard->changed);
    }
    pthread_mutex_unlock(&guard->lock);
}

bool guard_disarm(Guard *guard) {
    pthread_mutex_lock(&guard->lock);
    guard->deadline = INFINITY;
    bool struck = guard->struck;
    pthread_mutex_unlock(&guard->lock);
    return struck;
}

void guard_abort(Guard *guard) {
    pthread_mutex_lock(&guard->lock);
    guard->aborted = true;
    cut(guard);
    pthread_mutex_unlock(&guard->lock);
}

bool guard_aborted(Guard *guard) {
    pthread_mutex_lock(&guard->lock);
    bool aborted = guard->aborted;
    pthread_mutex_unlock(&guard->lock);
    return aborted;
}
