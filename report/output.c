#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

bool output_start(Output *output, const char *path, Error *error) {
    struct stat found;
    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode))
        return error_set(error, "cannot write %s: it is not a regular file", path);
    const char *slash = strrchr(path, '/');
    output->path = path;
    output->staged = xformat("%.*s.myflight-%d.part", slash ? (int)(slash + 1 - path) : 0, path, (int)getpid());
    /* It holds users' SQL, so it is no more public than the recordings. */
    output->fd = open(output->staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (output->fd >= 0)
        return true;
    error_set(error, "cannot write %s: %s", path, strerror(errno));
    free(output->staged);
    return false;
}

bool output_finish(Output *output, Error *error) {
    bool ok = (fsync(output->fd) == 0 && rename(output->staged, output->path) == 0) ||
              error_set(error, "cannot write %s: %s", output->path, strerror(errno));
    output_abandon(output);
    return ok;
}

void output_abandon(Output *output) {
    close(output->fd);
    unlink(output->staged);
    free(output->staged);
}
