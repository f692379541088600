#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/label.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

typedef enum { FOR_ALL, FOR_CONNECTING, FOR_SOURCES } Audience;

static const struct {
    Option option;
    Audience audience;
    const char *setting; /* that it overrides */
} SHARED[] = {
    {{"from", "TIME", "Start of the range: 2026-10-04 23:48, 23:48, Sun 23:48, 10m ago, RFC 3339", 0},
     FOR_SOURCES,
     NULL},
    {{"to", "TIME", "End of the range", 0}, FOR_SOURCES, NULL},
    {{"socket", "PATH", "The server's Unix socket", 0}, FOR_CONNECTING, "mysql.socket"},
    {{"host", "HOST", "The server's name or address", 0}, FOR_CONNECTING, "mysql.host"},
    {{"port", "N", "The server's TCP port", 0}, FOR_CONNECTING, "mysql.port"},
    {{"user", "NAME", "The account", 0}, FOR_CONNECTING, "mysql.user"},
    {{"defaults-file", "FILE", "A my.cnf with a [client] group", 0}, FOR_CONNECTING, "mysql.defaultsFile"},
    {{"config", "FILE", "The settings file (default " CONFIG_DEFAULT_PATH ")", 'c'}, FOR_ALL, NULL},
    {{"set", "KEY=VALUE", "Override one setting, such as ring.directory=/tmp/ring", 0}, FOR_ALL, NULL},
    {{"help", NULL, "Show this help", 'h'}, FOR_ALL, NULL},
};

enum { ALL_OPTIONS = OPTIONS_MAX + COUNT_OF(SHARED), LONG_ONLY = 256 };

/* The command's own options come first. NULL for a place that this command does not use. */
static const Option *option_at(const Command *command, size_t index) {
    if (index < OPTIONS_MAX)
        return command->options[index].name ? &command->options[index] : NULL;
    Audience audience = SHARED[index - OPTIONS_MAX].audience;
    bool taken = audience == FOR_ALL || (audience == FOR_CONNECTING ? command->connects : command->reads_source);
    return taken ? &SHARED[index - OPTIONS_MAX].option : NULL;
}

static int print_help(const Command *command) {
    Buffer text = {0};
    buffer_printf(&text, "Usage: myflight %s [OPTION]...%s%s\n%s.\n\n", command->name, command->operands ? " " : "",
                  text_or(command->operands, ""), command->summary);
    for (size_t i = 0; i < ALL_OPTIONS; i++) {
        const Option *option = option_at(command, i);
        if (option)
            buffer_printf(&text, "  %-3s %-22s %s\n", option->letter ? label_format("-%c,", option->letter).text : "",
                          label_format("--%s %s", option->name, text_or(option->value, "")).text, option->help);
    }
    if (command->reads_source)
        buffer_add(&text, "\nSOURCE is one or more recordings or folders of them; by default, the ring.\n");
    return command_print(&text);
}

static int usage_error(const Command *command, const char *problem, const char *word) {
    log_error("%s: %s%.100s; see myflight %s --help", command->name, problem, word, command->name);
    return EXIT_USAGE;
}

/* A password that was typed anyway should not stay in the process list. */
static void hide_password(char *value) {
    if (text_starts(value, "mysql.password="))
        memset(strchr(value, '=') + 1, 'x', strlen(strchr(value, '=') + 1));
}

static void take_shared(Arguments *arguments, size_t index, char *value) {
    const char *name = SHARED[index].option.name, *setting = SHARED[index].setting;
    if (setting || text_equal(name, "set")) {
        char *override = xformat("%s%s%s", text_or(setting, ""), setting ? "=" : "", value);
        text_list_add(&arguments->source.overrides, override);
        Label key = label_format("%.*s", (int)strcspn(override, "="), override);
        arguments->address_given |=
            text_among(key.text, "mysql.socket|mysql.host|mysql.port|mysql.gcpInstance|mysql.defaultsFile");
        free(override);
        hide_password(value);
    } else {
        *(text_equal(name, "from") ? &arguments->from
          : text_equal(name, "to") ? &arguments->to
                                   : &arguments->source.path) = value;
    }
}

static void describe_options(const Command *command, struct option *longs, Buffer *letters) {
    buffer_add_char(letters, ':');
    for (size_t i = 0; i < ALL_OPTIONS; i++) {
        const Option *option = option_at(command, i);
        if (!option)
            continue;
        *longs++ =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL, LONG_ONLY + (int)i};
        if (option->letter)
            buffer_printf(letters, "%c%s", option->letter, option->value ? ":" : "");
    }
}

static size_t index_of(const Command *command, int code) {
    size_t index = 0;
    while (index < ALL_OPTIONS && !(option_at(command, index) &&
                                    (code == LONG_ONLY + (int)index || code == option_at(command, index)->letter)))
        index++;
    return index;
}

static int take_option(Arguments *arguments, int code, const char *typed) {
    const Command *command = arguments->command;
    size_t index = index_of(command, code);
    /* Only the name is repeated: a mistaken option may carry a password. */
    Label name = code == '?' && optopt > 0 && optopt < LONG_ONLY
                     ? label_format("-%c", optopt)
                     : label_format("%.*s", (int)strcspn(typed, "="), typed);
    if (index == ALL_OPTIONS)
        return usage_error(command, code == ':' ? "a value is needed for " : "unknown option ", name.text);
    if (text_equal(option_at(command, index)->name, "help"))
        return print_help(command);
    if (optarg && !*optarg)
        return usage_error(command, "an empty value for --", option_at(command, index)->name);
    if (index < OPTIONS_MAX)
        arguments->values[index] = optarg ? optarg : "";
    else if (optarg)
        take_shared(arguments, index - OPTIONS_MAX, optarg);
    return -1;
}

int arguments_parse(const Command *command, int argc, char **argv, Arguments *arguments) {
    *arguments = (Arguments){.command = command, .source.offline = !command->connects};
    struct option longs[ALL_OPTIONS + 1] = {0};
    Buffer letters = {0};
    describe_options(command, longs, &letters);
    int status = -1;
    for (int code = 0; status < 0 && (code = getopt_long(argc, argv, letters.data, longs, NULL)) != -1;)
        status = take_option(arguments, code, argv[optind - 1]);
    buffer_free(&letters);
    for (; status < 0 && optind < argc; optind++)
        text_list_add(&arguments->operands, argv[optind]);
    if (status < 0 && arguments->operands.count > command->most_operands)
        return usage_error(command, "unexpected argument ", arguments->operands.items[command->most_operands]);
    if (status < 0 && arguments->operands.count < command->fewest_operands)
        return usage_error(command, "expected ", command->operands);
    return status;
}

const char *arguments_value(const Arguments *arguments, const char *name) {
    for (size_t i = 0; i < OPTIONS_MAX; i++)
        if (text_equal(arguments->command->options[i].name, name))
            return arguments->values[i];
    return NULL;
}

void arguments_free(Arguments *arguments) {
    text_list_free(&arguments->source.overrides);
    text_list_free(&arguments->operands);
}
