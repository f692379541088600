/* The daemon: wiring, signals, reload and the service manager. */
#pragma once

#include "config/config.h"

/* Runs until SIGTERM or SIGINT, taking the reference to `config`. False, with why, if it cannot start. */
bool daemon_run(const ConfigSource *source, Config *config, Error *error);
