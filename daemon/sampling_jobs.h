/* The blocking parts of a sample, each on its own thread. For sampling.c alone. */
#pragma once

#include "daemon/sampling.h"

enum { TICK_SECONDS = 1 };

/* At a steady time, or with 0 at once. */
void sampling_ask_server(Sampling *sampling, SampleDepth depth, double when);
/* Takes back a job that was handed in ahead. False if there is none, or it has started. */
bool sampling_recall_server(Sampling *sampling);
void sampling_ask_host(Sampling *sampling);
void sampling_ask_temp_files(Sampling *sampling);
/* Keeps the snapshot connection open, so that a full server cannot lock it out when it is needed. */
void sampling_hold_connection(Sampling *sampling);

/* Called by the server's job as it returns: the first before its answer is taken, and the second after. */
void sampling_tick_if_early(Sampling *sampling);
void sampling_ask_ahead(Sampling *sampling);
/* Called by each job as it returns. */
void sampling_finish_if_complete(Sampling *sampling);
