#include "report/backtest.h"

#include "base/label.h"
#include "base/log.h"
#include "cli/command.h"
#include "report/scan.h"
#include "snapshot/format.h"

static void take_history(void *backtest, Table *history, Origin origin) {
    Table *meta = table_new("meta", "name value");
    TABLE_ADD(meta, "server", origin.server);
    backtest_add(backtest, &(Snapshot){.tables = (Table *[]){meta, history}, .count = 2});
    table_free(meta);
}

static int replay(const Config *config, const Source *source, TimeRange range) {
    Backtest *backtest = backtest_new(&config->triggers, range);
    bool all_whole =
        scan_source(source, &(Scan){.sections = "history", .range = range, .take = take_history, .context = backtest});
    BacktestResult result = backtest_finish(backtest);
    Buffer lines = {0};
    for (size_t row = 0; row < result.firings->row_count; row++) {
        format_write_cells(result.firings, row, &lines);
        buffer_add_char(&lines, '\n');
    }
    int status = command_print(&lines);
    log_info("%s in %s", label_count((double)result.firings->row_count, "firing").text,
             label_count((double)result.samples, "sample").text);
    if (result.samples && result.blind.length)
        log_info("not tested, because no sample has their values: %s", result.blind.data);
    table_free(result.firings);
    buffer_free(&result.blind);
    return all_whole && result.samples ? status : EXIT_FAILED;
}

static int run(Arguments *arguments) {
    Config *config = command_load_config(arguments);
    if (!config)
        return EXIT_USAGE;
    Source source;
    TimeRange range;
    int status = command_open_source(arguments, 0, config, &source, &range);
    if (status == EXIT_OK)
        status = replay(config, &source, range);
    source_free(&source);
    config_release(config);
    return status;
}

const Command COMMAND_BACKTEST = {
    .name = "backtest",
    .operands = "[SOURCE]...",
    .summary = "Replay recorded history under the given settings, and list what would have fired",
    .reads_source = true,
    .most_operands = SIZE_MAX,
    .run = run,
};
