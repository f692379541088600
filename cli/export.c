#include "base/log.h"
#include "cli/command.h"
#include "report/parquet.h"
#include "report/sqlite_file.h"

static int export(const Source *source, TimeRange range, const char *file, const char *folder) {
    Error error;
    bool whole = true;
    if (!(file ? sqlite_file_write(source, range, file, &whole, &error)
               : parquet_write(source, range, folder, &whole, &error))) {
        log_error("%s", error.text);
        return EXIT_FAILED;
    }
    log_info("wrote %s%s", file ? file : folder, whole ? "" : ", without what could not be read");
    return whole ? EXIT_OK : EXIT_FAILED;
}

static int run(Arguments *arguments) {
    const char *file = arguments_value(arguments, "sqlite"), *folder = arguments_value(arguments, "parquet");
    if (!file == !folder || !*(file ? file : folder)) {
        log_error("give either --sqlite FILE or --parquet DIR");
        return EXIT_USAGE;
    }
    Config *config = command_load_config(arguments);
    if (!config)
        return EXIT_USAGE;
    Source source;
    TimeRange range;
    int status = command_open_source(arguments, 0, config, &source, &range);
    if (status == EXIT_OK)
        status = export(&source, range, file, folder);
    source_free(&source);
    config_release(config);
    return status;
}

const Command COMMAND_EXPORT = {
    .name = "export",
    .operands = "[SOURCE]...",
    .summary = "Write recordings as a SQLite database or as Parquet, for other tools",
    .reads_source = true,
    .most_operands = SIZE_MAX,
    .options = {{.name = "sqlite", .value = "FILE", .help = "Write an indexed SQLite database"},
                {.name = "parquet", .value = "DIR", .help = "Add Parquet files to a folder; needs the duckdb command"}},
    .run = run,
};
