#include "ringbuf/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define STAGED_PREFIX ".myflight-"
#define STAGED_SUFFIX ".tmp"

enum { FILE_MODE = 0640, FOLDER_MODE = 0750 };

/* What root makes, as in `sudo myflight snapshot`, must stay usable by the daemon's user. */
static bool adopt(int parent, int fd, mode_t mode) {
    struct stat owner;
    if (geteuid() == 0 && fstat(parent, &owner) == 0 && fchown(fd, owner.st_uid, owner.st_gid) != 0)
        return false;
    return fchmod(fd, mode) == 0;
}

static void discard(int folder, const char *staged) {
    int saved = errno;
    unlinkat(folder, staged, 0);
    errno = saved;
}

bool atomic_stage(int folder, const Buffer *content, Label *staged) {
    static atomic_uint serial;
    *staged = label_format(STAGED_PREFIX "%d-%u" STAGED_SUFFIX, (int)getpid(), atomic_fetch_add(&serial, 1));
    int fd = openat(folder, staged->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return false;
    adopt(folder, fd, FILE_MODE);
    bool ok = file_write_fd(fd, content->data, content->length) && fsync(fd) == 0;
    file_close(fd);
    if (!ok)
        discard(folder, staged->text);
    return ok;
}

bool atomic_publish(int folder, const char *staged, const char *name, bool replace) {
    bool ok = renameat2(folder, staged, folder, name, replace ? 0 : RENAME_NOREPLACE) == 0;
    /* NFS lacks RENAME_NOREPLACE, but a link refuses to overwrite too. */
    if (!ok && errno == EINVAL && linkat(folder, staged, folder, name, 0) == 0) {
        discard(folder, staged);
        ok = true;
    }
    if (ok)
        fsync(folder);
    else if (errno != EEXIST)
        discard(folder, staged);
    return ok;
}

bool atomic_replace(int folder, const char *name, const Buffer *content) {
    Label staged;
    return atomic_stage(folder, content, &staged) && atomic_publish(folder, staged.text, name, true);
}

bool atomic_is_staged_name(const char *name) {
    return text_starts(name, STAGED_PREFIX) && text_ends(name, STAGED_SUFFIX);
}

int atomic_open_folder(int parent, const char *name) {
    bool made = mkdirat(parent, name, FOLDER_MODE) == 0;
    if (!made && errno != EEXIST)
        return -1;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && made)
        adopt(parent, fd, FOLDER_MODE);
    return fd;
}

int atomic_open_path(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    char *parents = xstrdup(path);
    for (char *slash = strchr(parents + 1, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parents, 0755);
        *slash = '/';
    }
    free(parents);
    return mkdir(path, FOLDER_MODE) == 0 || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}
