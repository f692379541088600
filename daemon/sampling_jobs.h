/* The blocking parts of a sample, each on its own thread. For sampling.c alone. */
#pragma once

#include "daemon/sampling.h"

void sampling_ask_server(Sampling *sampling, SampleDepth depth);
void sampling_ask_host(Sampling *sampling);
void sampling_ask_temp_files(Sampling *sampling);
/* Keeps the snapshot connection open, so that a full server cannot lock it out when it is needed. */
void sampling_hold_connection(Sampling *sampling);

/* Called by each job as it returns. */
void sampling_finish_if_complete(Sampling *sampling);
