#include "base/thread.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        log_error("cannot start a thread: %s", strerror(failure));
        exit(EXIT_FAILURE);
    }
    pthread_setname_np(thread, name);
    return thread;
}
