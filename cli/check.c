#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/label.h"
#include "base/text.h"
#include "cli/checklist.h"
#include "cli/command.h"
#include "daemon/proxy.h"

/* The folder itself, or the nearest parent that exists. The caller frees it. */
static char *nearest_existing(const char *path) {
    char *nearest = xstrdup(path);
    while (access(nearest, F_OK) != 0 && errno == ENOENT && !text_among(nearest, ".|/")) {
        char *parent = xstrdup(dirname(nearest));
        free(nearest);
        nearest = parent;
    }
    return nearest;
}

static void check_folder(Checklist *list, const RingConfig *ring) {
    char *existing = nearest_existing(ring->directory);
    bool exists = text_equal(existing, ring->directory);
    struct stat found;
    struct statvfs disk;
    errno = ENOTDIR;
    if (stat(existing, &found) != 0 || !S_ISDIR(found.st_mode) || access(existing, W_OK | X_OK) != 0 ||
        statvfs(existing, &disk) != 0) {
        bool systemd_makes_it =
            !exists && text_equal(existing, "/var/log") && text_starts(ring->directory, "/var/log/myflight");
        checklist_add(list, systemd_makes_it ? MARK_NOTE : MARK_MISSING, "folder", "cannot %s %s: %s%s",
                      exists ? "write in" : "create", ring->directory, strerror(errno),
                      systemd_makes_it ? "; systemd creates it for the service" : "");
    } else {
        double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
        bool enough = free_bytes >= (double)ring->min_free_space;
        checklist_add(list, enough ? MARK_OK : MARK_MISSING, "folder", "%s%s, with %s free%s", ring->directory,
                      exists ? "" : " will be created", label_size(free_bytes).text,
                      enough ? "" : ", which is below ring.minFreeSpace");
    }
    free(existing);
}

static void check_login(Checklist *list, Config *config) {
    Db *db = db_new(config, false);
    Proxy proxy = {0};
    Error error;
    if (proxy_login(&proxy, config, db, &error)) {
        check_server(list, config, db);
    } else {
        Buffer address = {0};
        db_describe_address(&config->mysql, &address);
        checklist_add(list, MARK_MISSING, "login", "%s at %s: %s", config->mysql.user, address.data, error.text);
        buffer_free(&address);
        check_refused_login(list, config, db_failure(db));
    }
    db_free(db);
    proxy_stop(&proxy);
}

static int run(Arguments *arguments) {
    Config *config = command_load_config(arguments);
    if (!config)
        return EXIT_USAGE;
    Checklist list = {0};
    const char *path = text_or(arguments->source.path, CONFIG_DEFAULT_PATH);
    checklist_add(&list, MARK_OK, "settings",
                  access(path, F_OK) == 0 ? "%s" : "the built-in defaults, since there is no %s", path);
    check_login(&list, config);
    check_folder(&list, &config->ring);
    config_release(config);
    bool ready = list.counts[MARK_MISSING] == 0;
    Buffer text = checklist_finish(&list);
    return command_print(&text) == EXIT_OK && ready ? EXIT_OK : EXIT_FAILED;
}

const Command COMMAND_CHECK = {
    .name = "check",
    .summary = "Try the settings, login, grants, instruments and folder, and print what to run for what is missing",
    .connects = true,
    .run = run,
};
