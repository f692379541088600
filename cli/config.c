#include "cli/command.h"

static int run(Arguments *arguments) {
    Buffer text = {0};
    if (arguments_value(arguments, "reference")) {
        config_print_reference(&text);
        return command_print(&text);
    }
    Config *config = command_load_config(arguments);
    if (!config)
        return EXIT_USAGE;
    if (!arguments_value(arguments, "quiet"))
        config_print(config, &text);
    config_release(config);
    return command_print(&text);
}

const Command COMMAND_CONFIG = {
    .name = "config",
    .summary = "Print the effective settings as YAML, with secrets hidden",
    .connects = true,
    .options = {{"quiet", NULL, "Only check them", 'q'},
                {"reference", NULL, "Instead, describe every setting, as a Markdown table", 0}},
    .run = run,
};
