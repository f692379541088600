#include "report/progress.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

Progress progress_start(const char *what) {
    return (Progress){.what = what, .next = isatty(STDERR_FILENO) ? clock_steady() + 0.3 : INFINITY};
}

void progress_show(Progress *progress, size_t done, size_t total) {
    if (clock_steady() < progress->next)
        return;
    fprintf(stderr, "\r%s: %zu of %zu\033[K", progress->what, done, total);
    progress->next = clock_steady() + 0.1;
    progress->shown = true;
}

void progress_clear(Progress *progress) {
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}
