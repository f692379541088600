#include "base/log.h"
#include "cli/command.h"
#include "daemon/daemon.h"

static int record(Arguments *arguments) {
    Config *config = command_load_config(arguments);
    if (!config)
        return EXIT_USAGE;
    Error error;
    if (daemon_run(&arguments->source, config, &error))
        return EXIT_OK;
    log_error("%s", error.text);
    return EXIT_FAILED;
}

static int run(Arguments *arguments) {
    log_start_daemon();
    int status = record(arguments);
    if (status != EXIT_OK)
        log_flush(LOG_FAILURE_SECONDS);
    return status;
}

const Command COMMAND_RUN = {
    .name = "run",
    .summary = "Record, in the foreground. SIGHUP reloads, SIGUSR1 takes a snapshot, SIGTERM ends it",
    .connects = true,
    .run = run,
};
