#include "base/clock.h"

#include <poll.h>
#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_steady(void) {
    return read_clock(CLOCK_BOOTTIME);
}

double clock_wall(void) {
    return read_clock(CLOCK_REALTIME);
}

double clock_thread_cpu(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void clock_sleep(double seconds) {
    if (seconds > 0)
        poll(NULL, 0, (int)(seconds * 1000) + 1);
}
