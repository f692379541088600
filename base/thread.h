/* Starts the process's helper threads, all in one way. */
#pragma once

#include <pthread.h>

/* The thread takes no signals, which belong to the loop, and shows `name` in top and ps. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
