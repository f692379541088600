#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

bool file_read_fd(int fd, size_t limit, Buffer *out) {
    enum { CHUNK = 8192 };
    buffer_set_length(out, 0);
    for (;;) {
        ssize_t got = read(fd, buffer_reserve(out, CHUNK), CHUNK);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0;
        buffer_set_length(out, out->length + (size_t)got);
        if (out->length > limit) {
            buffer_set_length(out, limit);
            errno = EFBIG;
            return false;
        }
    }
}

bool file_read(const char *path, size_t limit, Buffer *out) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = fd >= 0 && file_read_fd(fd, limit, out);
    file_close(fd);
    return ok;
}

bool file_write_fd(int fd, const char *bytes, size_t length) {
    while (length) {
        ssize_t put = write(fd, bytes, length);
        if (put < 0 && errno == EINTR)
            continue;
        if (put < 0)
            return false;
        bytes += put;
        length -= (size_t)put;
    }
    return true;
}

int file_in_memory(const char *bytes, size_t length) {
    int fd = memfd_create("myflight", MFD_CLOEXEC);
    if (fd >= 0 && file_write_fd(fd, bytes, length) && lseek(fd, 0, SEEK_SET) == 0)
        return fd;
    file_close(fd);
    return -1;
}

void file_close(int fd) {
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

char *file_skip_bom(char *text) {
    return text_starts(text, "\xEF\xBB\xBF") ? text + 3 : text;
}
