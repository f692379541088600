#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/render.h"
#include "report/difference.h"
#include "snapshot/format.h"

static bool read_snapshot(const char *path, Snapshot *snapshot) {
    Error error;
    bool ok =
        format_read_path(path, (ReadOptions){.sections = "meta|global_status|variables|digests"}, snapshot, &error);
    if (!ok)
        log_error("%s: %s", path, error.text);
    return ok;
}

static int print_difference(const Snapshot *a, const Snapshot *b) {
    bool in_order = text_compare(snapshot_meta(a, "ts"), snapshot_meta(b, "ts")) <= 0;
    Snapshot difference = {0};
    difference_between(in_order ? a : b, in_order ? b : a, &difference);
    Screen screen = screen_get();
    Buffer text = {0};
    render_snapshot(&difference, &screen, &text);
    snapshot_free(&difference);
    return screen_print(&screen, &text);
}

static int run(Arguments *arguments) {
    Config *config = command_load_config(arguments);
    if (!config)
        return EXIT_USAGE;
    config_release(config);
    Snapshot a = {0}, b = {0};
    char *const *paths = arguments->operands.items;
    int status = read_snapshot(paths[0], &a) && read_snapshot(paths[1], &b) ? print_difference(&a, &b) : EXIT_FAILED;
    snapshot_free(&a);
    snapshot_free(&b);
    return status;
}

const Command COMMAND_DIFF = {
    .name = "diff",
    .operands = "A B",
    .summary = "Show what changed between two snapshots: variables, statement shapes, levels and rates",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
