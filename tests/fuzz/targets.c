/* libFuzzer targets, one for each parser that the project wrote. MYFLIGHT_FUZZ names the one to run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "collectors/procfs.h"
#include "config/option_file.h"
#include "diagnosis/diagnosis.h"
#include "ringbuf/name.h"
#include "snapshot/format.h"
#include "snapshot/innodb_status.h"
#include "snapshot/members.h"
#include "snapshot/redact.h"
#include "snapshot/sql.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is NUL-terminated, and the target may change it. */
typedef void Target(Buffer *input);

static void require(bool condition) {
    if (!condition)
        abort();
}

static Label as_file(const Buffer *content) {
    static int fd = -1;
    fd = fd < 0 ? memfd_create("input", 0) : fd;
    require(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 && file_write_fd(fd, content->data, content->length));
    return label_format("/proc/self/fd/%d", fd);
}

/* Whatever can be read can be masked, diagnosed, written, and read again. */
static void fuzz_recording(Buffer *input) {
    Snapshot snapshot = {0}, again = {0};
    Buffer written = {0};
    Error error;
    bool whole = format_read_path(as_file(input).text, (ReadOptions){0}, &snapshot, &error);
    redact_snapshot(&snapshot, input->length % 2 ? REDACT_LITERALS : REDACT_PASSWORDS);
    snapshot_remove(&snapshot, "findings");
    diagnosis_run(&snapshot);
    diagnosis_summarise(&snapshot);
    format_write(&snapshot, &written);
    require(!whole || (format_read_path(as_file(&written).text, (ReadOptions){0}, &again, &error) &&
                       again.count == snapshot.count));
    snapshot_free(&snapshot);
    snapshot_free(&again);
    buffer_free(&written);
}

/* Offline, and without includes below, so that no input can make the fuzzer open other files. */
static void fuzz_settings(Buffer *input) {
    Error error;
    Buffer printed = {0};
    Label path = as_file(input);
    Config *config = config_load(&(ConfigSource){.path = path.text, .offline = true}, &error);
    if (config)
        config_print(config, &printed);
    config_release(config);
    buffer_free(&printed);
}

static bool accept_option(void *context, const char *name, const char *value, Error *error) {
    (void)context, (void)error;
    return strlen(name) + strlen(text_or(value, "")) < SIZE_MAX;
}

static void fuzz_option_file(Buffer *input) {
    Error error;
    if (!memmem(input->data, input->length, "!include", strlen("!include")))
        option_file_read(as_file(input).text, accept_option, NULL, &error);
}

static void fuzz_sql(Buffer *input) {
    Buffer out = {0};
    for (Redaction mode = REDACT_PASSWORDS; mode <= REDACT_LITERALS; mode++) {
        redact_sql(input->data, input->length, mode, &out);
        redact_prose(input->data, input->length, mode, &out);
    }
    sql_shape(input->data, &out);
    sql_mentions(input->data, sql_first_table(input->data).text);
    require(!sql_only_reads(input->data) || !sql_locks_rows(input->data));
    buffer_free(&out);
}

static void fuzz_innodb_status(Buffer *input) {
    Snapshot all = {0};
    Table *lines = snapshot_add(&all, table_new("innodb_status", "line"));
    Table *semaphores = snapshot_add(&all, table_new("semaphores", SEMAPHORES_COLUMNS));
    innodb_status_split(input->data, input->length, lines);
    innodb_status_semaphores(lines, semaphores);
    innodb_status_deadlock(lines, snapshot_add(&all, table_new("deadlock", DEADLOCK_COLUMNS)));
    innodb_status_transactions(lines, snapshot_add(&all, table_new("transactions", INNODB_TRANSACTIONS_COLUMNS)));
    require(innodb_status_facts(lines).semaphore_waits == (double)semaphores->row_count);
    redact_snapshot(&all, REDACT_LITERALS);
    snapshot_free(&all);
}

static void fuzz_escape(Buffer *input) {
    Buffer escaped = {0};
    buffer_reserve(&escaped, 0);
    escape_append(&escaped, input->data, input->length);
    size_t length = escaped.length;
    require(!strpbrk(escaped.data, "\t\n\r\x1b") && escape_undo(escaped.data, &length));
    require(length == input->length && memcmp(escaped.data, input->data, length) == 0);
    escape_undo(input->data, &length);
    buffer_free(&escaped);
}

static void fuzz_names_and_times(Buffer *input) {
    RingName name;
    Buffer losses = {0};
    if (ring_name_parse(input->data, &name))
        require(text_equal(ring_name_file(&name).text, input->data) && !strchr(input->data, '/'));
    timestamp_rfc3339(timestamp_parse_typed(input->data, 1791157683));
    members_describe_losses(input->data, input->data + input->length / 2, &losses);
    buffer_free(&losses);
}

static void fuzz_procfs(Buffer *input) {
    TaskStat task;
    procfs_field(input->data, "MemTotal");
    procfs_unescape(input->data);
    procfs_parse_stat(input->data, &task);
}

static const struct {
    const char *name;
    Target *run;
} TARGETS[] = {
    {"recording", fuzz_recording},
    {"settings", fuzz_settings},
    {"option_file", fuzz_option_file},
    {"sql", fuzz_sql},
    {"innodb_status", fuzz_innodb_status},
    {"escape", fuzz_escape},
    {"procfs", fuzz_procfs},
    {"names_and_times", fuzz_names_and_times},
};

static Target *chosen;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
        if (text_equal(TARGETS[i].name, getenv("MYFLIGHT_FUZZ")))
            chosen = TARGETS[i].run;
    for (size_t i = 0; !chosen && i < COUNT_OF(TARGETS); i++)
        puts(TARGETS[i].name);
    if (!chosen)
        exit(EXIT_SUCCESS);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Buffer input = {0};
    buffer_reserve(&input, 0);
    buffer_append(&input, data, size);
    chosen(&input);
    buffer_free(&input);
    return 0;
}
