/* Messages for the operator: to the journal, with priorities, when stderr is connected to it, else to stderr.
 * Every message is escaped to one line. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

#include "base/alloc.h"

/* Switches from a command's plain messages to a daemon's: the journal, or lines with time and level. */
void log_start_daemon(void);
PRINTF_LIKE(2, 3) void log_message(int priority, const char *format, ...);

/* `fields`, each NAME=value, go to the journal, and are dropped when the log is not the journal. */
void log_with_fields(int priority, const char *text, char *const *fields, size_t count);
bool log_has_fields(void);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_notice(...) log_message(LOG_NOTICE, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

/* A fault that may last. It is logged when it starts, then less and less often, and its end is announced.
 * A zeroed Complaint is at rest; each belongs to one thread. */
typedef struct {
    double since, next_reminder;
    uint64_t said[4]; /* hashes of the texts that were logged, so that a new cause is told at once */
    unsigned said_count;
} Complaint;

PRINTF_LIKE(2, 3) void complaint_raise(Complaint *complaint, const char *format, ...);
/* Logs the message only if the complaint was raised. */
PRINTF_LIKE(2, 3) void complaint_end(Complaint *complaint, const char *format, ...);
