#include "base/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"

static enum { STYLE_COMMAND, STYLE_DAEMON, STYLE_JOURNAL_STREAM, STYLE_JOURNAL } style;

/* The variable is inherited by children whose stderr goes elsewhere, so its presence alone proves nothing. */
static bool stderr_is_journal(void) {
    struct stat stream;
    return fstat(STDERR_FILENO, &stream) == 0 &&
           text_equal(getenv("JOURNAL_STREAM"),
                      label_format("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino).text);
}

void log_start_daemon(void) {
    /* Without its socket, as in a chroot, the library drops entries and reports success. */
    bool has_socket = access("/run/systemd/journal/socket", F_OK) == 0;
    style = !stderr_is_journal() ? STYLE_DAEMON : has_socket ? STYLE_JOURNAL : STYLE_JOURNAL_STREAM;
}

static void write_line(int priority, const char *message) {
    static const char *const LEVELS[] = {
        [LOG_ERR] = "error", [LOG_WARNING] = "warning", [LOG_NOTICE] = "notice", [LOG_INFO] = "info"};
    Buffer line = {0};
    if (style == STYLE_COMMAND)
        buffer_printf(&line, "myflight: %s\n", message);
    else if (style >= STYLE_JOURNAL_STREAM)
        buffer_printf(&line, "<%d>%s\n", priority, message);
    else
        buffer_printf(&line, "%s %s: %s\n", timestamp_rfc3339(clock_wall()).text, LEVELS[priority], message);
    file_write_fd(STDERR_FILENO, line.data, line.length);
    buffer_free(&line);
}

static bool send_to_journal(int priority, const char *message, char *const *fields, size_t count) {
    char *own[] = {xformat("MESSAGE=%s", message), xformat("PRIORITY=%d", priority),
                   xstrdup("SYSLOG_IDENTIFIER=myflight")};
    struct iovec *parts = xcalloc(COUNT_OF(own) + count, sizeof *parts);
    for (size_t i = 0; i < COUNT_OF(own) + count; i++) {
        char *field = i < COUNT_OF(own) ? own[i] : fields[i - COUNT_OF(own)];
        parts[i] = (struct iovec){field, strlen(field)};
    }
    bool sent = sd_journal_sendv(parts, (int)(COUNT_OF(own) + count)) >= 0;
    for (size_t i = 0; i < COUNT_OF(own); i++)
        free(own[i]);
    free(parts);
    return sent;
}

bool log_has_fields(void) {
    return style == STYLE_JOURNAL;
}

void log_with_fields(int priority, const char *text, char *const *fields, size_t count) {
    Buffer message = {0};
    escape_add(&message, text);
    if (!log_has_fields() || !send_to_journal(priority, buffer_text(&message), fields, count))
        write_line(priority, buffer_text(&message));
    buffer_free(&message);
}

static void emit(int priority, const char *text) {
    log_with_fields(priority, text, NULL, 0);
}

void log_message(int priority, const char *format, ...) {
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    emit(priority, buffer_text(&text));
    buffer_free(&text);
}

static bool is_news(Complaint *complaint, const char *text) {
    uint64_t hash = text_hash(text);
    for (unsigned i = 0; i < complaint->said_count; i++)
        if (complaint->said[i] == hash)
            return false;
    if (complaint->said_count == COUNT_OF(complaint->said))
        return false;
    complaint->said[complaint->said_count++] = hash;
    return true;
}

void complaint_raise(Complaint *complaint, const char *format, ...) {
    enum { FIRST_REMINDER = 600, LONGEST_SILENCE = 86400 };
    double now = clock_steady();
    if (!complaint->said_count)
        *complaint = (Complaint){.since = now, .next_reminder = now + FIRST_REMINDER};
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    if (is_news(complaint, buffer_text(&text))) {
        emit(LOG_WARNING, buffer_text(&text));
    } else if (now >= complaint->next_reminder) {
        complaint->next_reminder = now + fmin(now - complaint->since, LONGEST_SILENCE);
        log_warning("%s (for %s now)", buffer_text(&text), label_duration(now - complaint->since).text);
    }
    buffer_free(&text);
}

void complaint_end(Complaint *complaint, const char *format, ...) {
    if (!complaint->said_count)
        return;
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    log_notice("%s (after %s)", buffer_text(&text), label_duration(clock_steady() - complaint->since).text);
    buffer_free(&text);
    *complaint = (Complaint){0};
}
