#include "tests/unit/support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

/* cmocka passes over the entries that stay empty. */
static struct CMUnitTest tests[64];
static size_t test_count;

static struct {
    char **texts;
    size_t text_count;
    Config **loaded;
    size_t loaded_count;
    char *folder;
    uint64_t random;
} current;

void set_time_zone(const char *zone) {
    setenv("TZ", zone, 1);
    tzset();
}

static int set_up(__attribute__((unused)) void **state) {
    set_time_zone("UTC0");
    current.random = text_hash(getenv("MYFLIGHT_SEED"));
    current.folder = formatted("%s/myflight-unit-XXXXXX", text_or(getenv("TMPDIR"), "/tmp"));
    return mkdtemp(current.folder) ? 0 : -1;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int type, __attribute__((unused)) struct FTW *place) {
    return remove(path);
}

static int tear_down(__attribute__((unused)) void **state) {
    int result = nftw(current.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    while (current.text_count)
        free(current.texts[--current.text_count]);
    while (current.loaded_count)
        config_release(current.loaded[--current.loaded_count]);
    return result;
}

void test_register(const char *name, CMUnitTestFunction function) {
    if (test_count == COUNT_OF(tests))
        abort();
    tests[test_count++] = (struct CMUnitTest){name, function, set_up, tear_down, NULL};
}

int main(void) {
    return cmocka_run_group_tests_name(program_invocation_short_name, tests, NULL, NULL) != 0;
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line) {
    if (!text || text_contains(text, part) != wanted)
        fail_msg("%s:%d: \"%s\" should %s \"%s\"", file, line, text ? text : "NULL", wanted ? "have" : "lack", part);
}

void check_near(double actual, double expected, const char *file, int line) {
    if (actual != expected && !(fabs(actual - expected) < 0.001) && !(isnan(actual) && isnan(expected)))
        fail_msg("%s:%d: %.4f should be %.4f", file, line, actual, expected);
}

char *kept(char *text) {
    return *ARRAY_ADD(current.texts, current.text_count) = text;
}

char *formatted(const char *format, ...) {
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    return kept(buffer_take(&text));
}

char *repeated(const char *text, size_t times) {
    Buffer all = {0};
    while (times--)
        buffer_add(&all, text);
    return kept(buffer_take(&all));
}

const char *scratch_path(const char *name) {
    return formatted("%s/%s", current.folder, name);
}

const char *scratch_write_bytes(const char *name, const char *bytes, size_t length) {
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(scratch_path(formatted("%.*s", (int)(slash - name), name)), 0700);
    int fd = open(scratch_path(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(fd >= 0 && file_write_fd(fd, bytes, length));
    file_close(fd);
    return scratch_path(name);
}

const char *scratch_write(const char *name, const char *text) {
    return scratch_write_bytes(name, text, strlen(text));
}

bool scratch_exists(const char *name) {
    struct stat status;
    return lstat(scratch_path(name), &status) == 0;
}

Config *settings_try(const ConfigSource *source, Error *error) {
    return *ARRAY_ADD(current.loaded, current.loaded_count) = config_load(source, error);
}

static Config *settings_at(const char *path) {
    Error error;
    Config *config = settings_try(&(ConfigSource){.path = path}, &error);
    if (config)
        return config;
    fail_msg("%s", error.text);
    abort();
}

Config *settings_from(const char *yaml) {
    return settings_at(scratch_write("settings.yaml", yaml));
}

Config *settings_recommended(void) {
    return settings_at("etc/myflight.yaml");
}

size_t random_below(size_t limit) {
    current.random = current.random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(current.random >> 33) % limit;
}

double random_between(double low, double high) {
    return low + (high - low) * (double)random_below(1000000) / 1e6;
}
