#include "cli/report.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

int report_write(const Config *config, const Source *source, PageOptions options) {
    options.redact |= config->ring.redact == REDACT_LITERALS;
    options.slow_ms = config->statements.long_query_ms;
    Error error;
    bool whole = true;
    if (!page_write(source, &options, &whole, &error)) {
        log_error("%s", error.text);
        return EXIT_FAILED;
    }
    log_info("wrote %s%s", options.path, whole ? "" : ", without what could not be read");
    return whole ? EXIT_OK : EXIT_FAILED;
}

static int write_selection(Selection *selection) {
    const Arguments *arguments = selection->arguments;
    PageOptions options = {.path = arguments_value(arguments, "output"),
                           .server = arguments_value(arguments, "server"),
                           .redact = arguments_value(arguments, "redact") != NULL,
                           .range = selection->range};
    return report_write(selection->config, &selection->source, options);
}

static int run(Arguments *arguments) {
    if (!arguments_value(arguments, "output")) {
        log_error("report: -o FILE is needed; see myflight report --help");
        return EXIT_USAGE;
    }
    return command_with_source(arguments, 0, write_selection);
}

const Command COMMAND_REPORT = {
    .name = "report",
    .operands = "[SOURCE]...",
    .summary = "Write one self-contained HTML page: overview, timeline and analytics",
    .reads_source = true,
    .most_operands = SIZE_MAX,
    .options = {{"output", "FILE", "Where the page goes", 'o'},
                {"redact", NULL, "Remove every literal, for a page that leaves the team", 0},
                {"server", "NAME", "Which server, if the source holds several", 0}},
    .run = run,
};
