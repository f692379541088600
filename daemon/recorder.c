#include "daemon/recorder.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timestamp.h"

enum { CAPTURES_IN_FLIGHT_MAX = 8, FOLLOW_UPS_MAX = 16, FOLLOW_UP_OVERLAP = 5 };
/* A server that is known not to answer is not waited for: the host's sections are the point. */
static const double OUTAGE_PATIENCE = 1.5;

struct Recording {
    Recording *next;
    Recorder *recorder;
    Capture *capture; /* until it is composed */
    RingName name;
    TriggerSet fired;
    Listener listener;
    uint64_t history_end;
    bool server_read;
    Snapshot meta; /* once it is composed: that section alone */
    char *verdict;
};

struct FollowUp {
    FollowUp *next;
    Recorder *recorder;
    ev_timer timer;
    RingName incident;
    double incident_at;
};

static Capture *prepare(Recorder *recorder, FileKind kind, const char *trigger, const char *reason, TriggerSet fired,
                        uint64_t from) {
    const Sampling *sampling = recorder->sampling;
    const TriggerConfig *config = &recorder->config->triggers;
    Capture *capture = capture_new(recorder->config, kind, trigger, reason);
    capture->place = sampling->place;
    capture->facts = sampling->facts;
    capture->ages = &sampling->ages;
    if (sampling->down_since > 0 && !(fired & TRIGGER_BIT(TRIGGER_RESPONSE_TIME)))
        capture->patience = OUTAGE_PATIENCE;
    if (sampling->previous_pid)
        capture_note(capture, "previous_pid", label_number(sampling->previous_pid).text);
    snapshot_add(&capture->snapshot, triggers_table(&recorder->triggers, config, fired, clock_steady()));
    history_write(&recorder->history, from, &config->custom, &capture->trailer);
    return capture;
}

static uint64_t lead_up(const Recorder *recorder, TriggerSet fired) {
    double before = (double)recorder->config->history.before;
    /* However long the server was away, what matters is what it did before. */
    if (fired & (TRIGGER_BIT(TRIGGER_RESTART) | TRIGGER_BIT(TRIGGER_UNRESPONSIVE)))
        before += recorder->outage_seconds;
    return history_since(&recorder->history, clock_steady() - before - 0.5);
}

Capture *recorder_prepare(Recorder *recorder, FileKind kind, TriggerId trigger, const char *reason) {
    TriggerSet fired = kind == KIND_INCIDENT ? TRIGGER_BIT(trigger) : 0;
    uint64_t from = kind == KIND_INCIDENT ? lead_up(recorder, fired)
                                          : history_since(&recorder->history, clock_steady() - FOLLOW_UP_OVERLAP);
    return prepare(recorder, kind, trigger_name(&recorder->config->triggers, trigger), reason, fired, from);
}

/* ---- From capture to disk ---- */

static void finish(Recording *recording, bool written) {
    Recorder *recorder = recording->recorder;
    const TriggerConfig *config = &recorder->config->triggers;
    triggers_finish(&recorder->triggers, config, recording->fired, written && recording->server_read, clock_steady());
    for (size_t id = 0; written && id < triggers_count(config); id++) {
        recorder->triggers.slots[id].captures_ever += (recording->fired & TRIGGER_BIT(id)) != 0;
        if (recording->fired & TRIGGER_BIT(id) && triggers_asleep(&recorder->triggers, config, id))
            log_notice("%s has been captured %jd times without clearing: it sleeps for %s", trigger_name(config, id),
                       (intmax_t)recorder->triggers.slots[id].captures, label_duration((double)config->backoff).text);
    }
    recorder->failures += !written;
    recorder->last_success = written ? clock_wall() : recorder->last_success;
    if (recording->name.kind == KIND_ROUTINE) {
        recorder->routine_busy = false;
        recorder->routine_from = written ? recording->history_end : recorder->routine_from;
    } else if (recording->fired) {
        recorder_save_state(recorder);
    }
    Recording **link = &recorder->recordings;
    while (*link != recording)
        link = &(*link)->next;
    *link = recording->next;
    snapshot_free(&recording->meta);
    free(recording->verdict);
    free(recording);
}

/* At the first outcome, so that a full disk does not silence the alert. `path` is empty if there is no file yet. */
static void run_hook(Recording *recording, const char *path) {
    const char *const VARIABLES[][2] = {
        {"FILE", path},
        {"TRIGGER", recording->name.trigger},
        {"VERDICT", recording->verdict},
        {"REASON", snapshot_meta(&recording->meta, "reason")},
        {"SERVER", snapshot_meta(&recording->meta, "server")},
        {"TIME", snapshot_meta(&recording->meta, "ts")},
        {"CAPTURE_ID", snapshot_meta(&recording->meta, "capture_id")},
    };
    TextList variables = {0};
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        *ARRAY_ADD(variables.items, variables.count) =
            xformat("MYFLIGHT_%s=%s", VARIABLES[i][0], text_or(VARIABLES[i][1], ""));
    hook_run(&recording->recorder->outputs.hook, recording->recorder->config, &variables);
    free(recording->verdict);
    recording->verdict = NULL;
}

static void on_stored(void *context, StoreOutcome outcome, const char *text) {
    Recording *recording = context;
    if (recording->name.kind != KIND_ROUTINE) {
        NameText file = ring_name_file(&recording->name);
        if (outcome == STORE_WRITTEN)
            outputs_written(&recording->recorder->outputs, &recording->meta, text);
        else if (outcome == STORE_DELAYED)
            log_warning("%s is kept in memory until it can be written", file.text);
        else
            log_error("%s is lost: %s", file.text, text);
    }
    if (recording->verdict)
        run_hook(recording, outcome == STORE_WRITTEN ? text : "");
    if (recording->listener.stored)
        recording->listener.stored(recording->listener.context, outcome, text);
    recording->listener = (Listener){0};
    if (outcome != STORE_DELAYED)
        finish(recording, outcome == STORE_WRITTEN);
}

static void on_composed(Capture *capture) {
    Recording *recording = capture->context;
    const Snapshot *snapshot = &capture->snapshot;
    recording->capture = NULL;
    recording->server_read = capture->server_read;
    snapshot_add(&recording->meta, table_copy(snapshot_find(snapshot, "meta")));
    if (capture->name.kind == KIND_INCIDENT)
        recording->verdict =
            xstrdup(text_or(table_get(snapshot_find(snapshot, "findings"), 0, "summary"), "No findings."));
    if (recording->listener.composed)
        recording->listener.composed(recording->listener.context, capture);
    if (capture->name.kind != KIND_ROUTINE)
        outputs_captured(&recording->recorder->outputs, &capture->snapshot);
    bool was_large = capture->full || capture->content.length > 100000;
    Buffer content = capture->content;
    capture->content = (Buffer){0};
    capture_free(capture);
    disk_store(recording->recorder->disk, recording->name, &content, on_stored, recording);
    if (was_large)
        malloc_trim(0);
}

/* ---- Follow-ups ---- */

static void drop_follow_up(FollowUp **link) {
    FollowUp *follow_up = *link;
    *link = follow_up->next;
    ev_timer_stop(follow_up->recorder->crew->loop, &follow_up->timer);
    free(follow_up);
}

static void on_follow_up(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    FollowUp *follow_up = timer->data;
    Recorder *recorder = follow_up->recorder;
    char *reason =
        xformat("%s after the %s incident of %s", label_duration(round(clock_steady() - follow_up->incident_at)).text,
                follow_up->incident.trigger, timestamp_format((double)follow_up->incident.time, "%H:%M:%S").text);
    uint64_t from = history_since(&recorder->history, follow_up->incident_at - FOLLOW_UP_OVERLAP);
    recorder_submit(recorder, prepare(recorder, KIND_FOLLOWUP, follow_up->incident.trigger, reason, 0, from), 0,
                    (Listener){0});
    free(reason);
    FollowUp **link = &recorder->follow_ups;
    while (*link != follow_up)
        link = &(*link)->next;
    drop_follow_up(link);
}

static void plan_follow_up(Recorder *recorder, RingName incident) {
    size_t planned = 0;
    for (const FollowUp *other = recorder->follow_ups; other; other = other->next)
        planned++;
    if (!recorder->config->history.after || recorder->stopping || planned == FOLLOW_UPS_MAX)
        return;
    FollowUp *follow_up = xcalloc(1, sizeof *follow_up);
    *follow_up = (FollowUp){recorder->follow_ups, recorder, .incident = incident, .incident_at = clock_steady()};
    ev_timer_init(&follow_up->timer, on_follow_up, (double)recorder->config->history.after, 0);
    follow_up->timer.data = recorder->follow_ups = follow_up;
    ev_timer_start(recorder->crew->loop, &follow_up->timer);
}

void recorder_submit(Recorder *recorder, Capture *capture, TriggerSet fired, Listener listener) {
    size_t in_flight = 0;
    for (const Recording *other = recorder->recordings; other; other = other->next)
        in_flight += other->capture != NULL;
    Recording *recording = xcalloc(1, sizeof *recording);
    *recording = (Recording){
        recorder->recordings, recorder, capture, capture->name, fired, listener, .history_end = recorder->history.end};
    recorder->recordings = recording;
    if (in_flight >= CAPTURES_IN_FLIGHT_MAX) {
        capture_free(capture);
        on_stored(recording, STORE_DROPPED, "too many captures are under way");
        return;
    }
    /* A kill has a follow-up of its own, at once, with its outcome. */
    if (capture->name.kind == KIND_INCIDENT && fired != TRIGGER_BIT(TRIGGER_TRANSACTION_KILL))
        plan_follow_up(recorder, capture->name);
    const StatementsConfig *statements = &recorder->config->statements;
    if (capture->full && statements->mode != STATEMENTS_OFF && recorder->sampling->down_since == 0)
        streamer_join(&recorder->streamer, capture, capture->name.kind == KIND_INCIDENT, (double)statements->burst);
    capture->done = on_composed;
    capture->context = recording;
    capture_start(capture, recorder->crew);
}

/* ---- What starts a capture ---- */

void recorder_take_manual(Recorder *recorder, Listener listener) {
    recorder_submit(recorder, recorder_prepare(recorder, KIND_INCIDENT, TRIGGER_MANUAL, "a snapshot was requested"),
                    TRIGGER_BIT(TRIGGER_MANUAL), listener);
}

static void take_incident(Recorder *recorder, TriggerSet fired) {
    const TriggerConfig *config = &recorder->config->triggers;
    Buffer reason = {0}, names = {0};
    const char *first = NULL;
    for (size_t id = 0; id < triggers_count(config); id++) {
        if (!(fired & TRIGGER_BIT(id)))
            continue;
        first = first ? first : trigger_name(config, id);
        buffer_separate(&names, ",");
        buffer_add(&names, trigger_name(config, id));
        buffer_separate(&reason, "; ");
        buffer_add(&reason, recorder->triggers.slots[id].detail);
    }
    Capture *capture = prepare(recorder, KIND_INCIDENT, first, reason.data, fired, lead_up(recorder, fired));
    capture_note(capture, "triggers", names.data);
    recorder_submit(recorder, capture, fired, (Listener){0});
    buffer_free(&reason);
    buffer_free(&names);
}

static void take_routine(Recorder *recorder) {
    if (recorder->routine_busy || !recorder->config->ring.routine_interval)
        return;
    recorder->routine_busy = true;
    recorder_submit(recorder, prepare(recorder, KIND_ROUTINE, NULL, NULL, 0, recorder->routine_from), 0, (Listener){0});
}

/* On the minute by the wall clock, but timed by the steady one, so that a step can cost no more than one interval. */
static void plan_routine(Recorder *recorder) {
    double interval = (double)recorder->config->ring.routine_interval;
    ev_timer_stop(recorder->crew->loop, &recorder->routine);
    if (interval == 0)
        return;
    ev_now_update(recorder->crew->loop);
    ev_timer_set(&recorder->routine, interval - fmod(clock_wall(), interval) + 0.005, 0);
    ev_timer_start(recorder->crew->loop, &recorder->routine);
}

static void on_routine(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    take_routine(timer->data);
    plan_routine(timer->data);
}

/* Changes whenever the saved state would be misleading after a crash. */
static uint64_t state_fingerprint(const Recorder *recorder) {
    uint64_t fingerprint = text_hash(recorder->triggers.replica_errors) + (uint64_t)recorder->disk->clock.skew;
    for (size_t id = 0; id < TRIGGERS_MAX; id++)
        fingerprint = fingerprint * 31 + (uint64_t)recorder->triggers.slots[id].captures;
    return fingerprint;
}

void recorder_save_state(Recorder *recorder) {
    Snapshot state = {0};
    triggers_save(&recorder->triggers, &recorder->config->triggers, clock_steady(), &state);
    disk_save_state(recorder->disk, &state);
    recorder->saved_fingerprint = state_fingerprint(recorder);
}

static void apply_statements_mode(Recorder *recorder, StatementsMode before) {
    StatementsMode mode = recorder->config->statements.mode;
    if (mode != before)
        streamer_run_for(&recorder->streamer, mode == STATEMENTS_ALWAYS ? INFINITY : 0);
}

void recorder_take_sample(Recorder *recorder, Sample *sample, bool is_history) {
    const Config *config = recorder->config;
    double now = clock_steady(), down = sample->metrics[METRIC_DOWN];
    bool is_first = recorder->history.end == 0;
    TriggerSet fired = triggers_judge(&recorder->triggers, &config->triggers, sample, now);
    recorder->outage_seconds = fmax(down, recorder->outage_seconds);
    if (!config->ring.routine_interval)
        recorder->routine_from = recorder->history.end + 1;
    double keep = fmax((double)config->history.before + recorder->outage_seconds,
                       (double)config->history.after + FOLLOW_UP_OVERLAP);
    if (is_history || fired)
        history_add(&recorder->history, sample, now, keep + 2, recorder->routine_from);
    if (fired)
        take_incident(recorder, fired);
    if (down == 0)
        recorder->outage_seconds = 0;
    if (is_first) {
        on_routine(recorder->crew->loop, &recorder->routine, 0);
        apply_statements_mode(recorder, STATEMENTS_OFF);
    }
    if (state_fingerprint(recorder) != recorder->saved_fingerprint ||
        (recorder->disk->save_failed && worker_idle(recorder->disk->worker)))
        recorder_save_state(recorder);
}

static void store_segment(void *context, RingName name, Buffer *content, StoreFunction *stored, void *stored_context) {
    disk_store(context, name, content, stored, stored_context);
}

void recorder_start(Recorder *recorder, Config *config, Crew *crew, Disk *disk, const Sampling *sampling) {
    *recorder = (Recorder){.config = config_retain(config), .crew = crew, .disk = disk, .sampling = sampling};
    triggers_init(&recorder->triggers);
    outputs_start(&recorder->outputs, disk->loop, config);
    streamer_start(&recorder->streamer, disk->loop, config, xstrdup(config->ring.directory), store_segment, disk);
    ev_init(&recorder->routine, on_routine);
    recorder->routine.data = recorder;
}

void recorder_configure(Recorder *recorder, Config *config) {
    triggers_change_rules(&recorder->triggers, &recorder->config->triggers.custom, &config->triggers.custom);
    history_change_rules(&recorder->history, &recorder->config->triggers.custom, &config->triggers.custom);
    StatementsMode mode = recorder->config->statements.mode;
    config_release(recorder->config);
    recorder->config = config_retain(config);
    streamer_configure(&recorder->streamer, config);
    outputs_configure(&recorder->outputs, config);
    apply_statements_mode(recorder, mode);
    plan_routine(recorder);
}

void recorder_stop(Recorder *recorder) {
    recorder->stopping = true;
    streamer_stop(&recorder->streamer);
    ev_timer_stop(recorder->crew->loop, &recorder->routine);
    while (recorder->follow_ups)
        drop_follow_up(&recorder->follow_ups);
    if (recorder->routine_from < recorder->history.end)
        take_routine(recorder);
}

void recorder_cut_short(Recorder *recorder) {
    db_abort(recorder->streamer.db);
    for (Recording *recording = recorder->recordings, *next = NULL; recording; recording = next) {
        next = recording->next;
        if (recording->capture)
            capture_cut_short(recording->capture);
    }
}

void recorder_free(Recorder *recorder) {
    streamer_free(&recorder->streamer);
    outputs_free(&recorder->outputs);
    triggers_free(&recorder->triggers);
    history_free(&recorder->history);
    config_release(recorder->config);
}
