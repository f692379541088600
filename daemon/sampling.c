#include "daemon/sampling.h"

#include <math.h>

#include "base/clock.h"
#include "daemon/sampling_jobs.h"

enum { SILENCE_WORTH_LOGGING = 3 };

static void note_silence(Sampling *sampling, double now) {
    double since = fmax(sampling->asked_at, db_last_answer(sampling->db));
    if (now - since < 0.5)
        return;
    if (sampling->down_since == 0)
        sampling->down_since = since;
    sampling->round.sample.metrics[METRIC_SILENT] = round((now - sampling->down_since) * 10) / 10;
    if (now - since >= SILENCE_WORTH_LOGGING)
        complaint_raise(&sampling->outage, "the server does not answer");
}

static void finish_round(Sampling *sampling) {
    Sample *sample = &sampling->round.sample;
    double now = clock_steady();
    if (sampling->asked_at > 0)
        note_silence(sampling, now);
    sample->metrics[METRIC_DOWN] =
        sampling->down_since > 0 ? fmax(0.1, round((now - sampling->down_since) * 10) / 10) : 0;
    sample->metrics[METRIC_PROBE] = sample->metrics[METRIC_PROBE] == 1;
    /* Readers tell samples apart by their time. */
    sample->time = round(clock_wall() * 1000) / 1000;
    if (fabs(sample->time - sampling->last_time) < 0.0015)
        sample->time = sampling->last_time + 0.002;
    sampling->last_time = sample->time;
    sampling->round.open = false;
    sampling->deliver(sampling->context, sample, sampling->round.is_history);
    sampling->ages_fresh = false;
    sample_free(sample);
}

void sampling_finish_if_complete(Sampling *sampling) {
    if (sampling->round.open && !sampling->round.waiting && sampling->asked_at == 0)
        finish_round(sampling);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    Sampling *sampling = timer->data;
    const Config *config = sampling->config;
    if (sampling->round.open)
        finish_round(sampling);
    bool probe_due = --sampling->ticks_to_probe <= 0;
    bool sample_due = (config->history.interval && --sampling->ticks_to_sample <= 0) || probe_due;
    sampling->round.open = true;
    sampling->round.is_history = sample_due;
    sampling->round.serial++;
    sampling->round.waiting = 0;
    if (sample_due) {
        sampling->ticks_to_sample = config->history.interval;
        sampling_ask_host(sampling);
    }
    /* A tick whose predecessor is still running is skipped, never queued. A probe that was due stays due. */
    if (sampling->asked_at > 0)
        return;
    if (probe_due) {
        sampling->ticks_to_probe = config->triggers.probing_interval;
        sampling_ask_temp_files(sampling);
    }
    sampling_ask_server(sampling, probe_due ? DEPTH_PROBE : sample_due ? DEPTH_SAMPLE : DEPTH_PULSE);
    sampling_hold_connection(sampling);
}

void sampling_start(Sampling *sampling, Crew *crew, Config *config, SampleFunction *deliver, void *context) {
    *sampling = (Sampling){
        .crew = crew,
        .config = config_retain(config),
        .deliver = deliver,
        .context = context,
        .place = place_guess(&config->mysql),
        .round.sample = sample_blank(),
        .worker = worker_new(crew->loop, "sampler"),
        .db = db_new(config, true),
    };
    ev_timer_init(&sampling->tick, on_tick, 0, 1);
    sampling->tick.data = sampling;
    ev_timer_start(crew->loop, &sampling->tick);
}

void sampling_configure(Sampling *sampling, Config *config) {
    if (sampling->ticks_to_probe > config->triggers.probing_interval)
        sampling->ticks_to_probe = config->triggers.probing_interval;
    if (sampling->ticks_to_sample > config->history.interval)
        sampling->ticks_to_sample = config->history.interval;
    sampling->hold_due = 0;
    config_release(sampling->config);
    sampling->config = config_retain(config);
}

void sampling_stop(Sampling *sampling) {
    ev_timer_stop(sampling->crew->loop, &sampling->tick);
    sampling->round.open = false;
    if (sampling->asked_at > 0)
        db_abort(sampling->db);
}

void sampling_free(Sampling *sampling) {
    worker_free(sampling->worker);
    db_free(sampling->db);
    host_meter_free(&sampling->meter);
    ages_free(&sampling->ages);
    sample_free(&sampling->round.sample);
    config_release(sampling->config);
}
