#include "tests/unit/support.h"

#include "ringbuf/state.h"
#include "triggers/triggers.h"

#define BIT(name) TRIGGER_BIT(TRIGGER_##name)

enum { INTERVAL = 30, COOLDOWN = 1800, CALM = 5, STORM = 500 };
static const double GB = 1e9;

/* A recorder whose server shows `world`, and whose captures take no time. */
typedef struct {
    Triggers triggers;
    const TriggerConfig *config;
    Sample world;
    double now;
    bool disk_fails;
} Rig;

static const TriggerConfig *config_with(const char *settings) {
    return &settings_from(
                formatted("triggers: {runningThreadsThreshold: 100, transactionLockWaitThresholdCount: 10, %s}",
                          settings))
                ->triggers;
}

static Rig rig_with(const char *settings) {
    Rig rig = {.config = config_with(settings), .world = sample_blank(), .now = 1000};
    triggers_init(&rig.triggers);
    return rig;
}

static TriggerSet judge(Rig *rig, double seconds, bool probing) {
    Sample sample = rig->world;
    sample.metrics[METRIC_INTERVAL] = seconds;
    sample.metrics[METRIC_PROBE] = probing;
    rig->now += seconds;
    return triggers_judge(&rig->triggers, rig->config, &sample, rig->now);
}

static TriggerSet step(Rig *rig, double seconds, bool probing) {
    TriggerSet fired = judge(rig, seconds, probing);
    triggers_finish(&rig->triggers, rig->config, fired, !rig->disk_fails, rig->now);
    return fired;
}

static TriggerSet probe(Rig *rig, Metric metric, double value) {
    rig->world.metrics[metric] = value;
    return step(rig, INTERVAL, true);
}

/* Seconds until something fires, or NAN if nothing does within `limit`. */
static double wait_for_firing(Rig *rig, Metric metric, double value, double limit) {
    double start = rig->now;
    while (rig->now - start < limit)
        if (probe(rig, metric, value))
            return rig->now - start;
    return NAN;
}

static double storm_until_firing(Rig *rig) {
    return wait_for_firing(rig, METRIC_THREADS_RUNNING, STORM, WEEK);
}

static TriggerSet see_replica_errors(Rig *rig, const char *errors) {
    rig->world.texts[TEXT_REPLICA_ERRORS] = errors ? formatted("%s", errors) : NULL;
    return step(rig, 1, false);
}

TEST(each_threshold_fires_above_its_value_and_not_at_it) {
    static const struct {
        const char *setting, *name;
        Metric metric;
        double threshold;
    } CASES[] = {
        {"", "running_threads", METRIC_THREADS_RUNNING, 100},
        {"cpuUtilizationThresholdPercent: 80", "cpu", METRIC_CPU, 80},
        {"memoryUsageThresholdPercent: 70", "memory", METRIC_MEMORY, 70},
        {"historyListLengthThresholdCount: 20000", "history_list_length", METRIC_HISTORY_LIST_LENGTH, 20000},
        {"semaphoreWaitThresholdCount: 12", "semaphore_waits", METRIC_SEMAPHORE_WAITS, 12},
        {"", "semaphore_waits", METRIC_SEMAPHORE_LONGEST, 200},
        {"semaphoreWaitThresholdCount: 12", "semaphore_waits", METRIC_SEMAPHORE_LONGEST, 200},
        {"", "lock_waits", METRIC_LOCK_WAITS, 10},
        {"", "replica_lag", METRIC_REPLICA_LAG, 900},
        {"metadataLockWaitThresholdCount: 5", "metadata_lock_waits", METRIC_METADATA_LOCK_WAITS, 5},
        {"connectionUsageThresholdPercent: 90", "connections", METRIC_THREADS_CONNECTED, 180},
        {"groupQueueThresholdCount: 50", "group_queue", METRIC_GROUP_QUEUE, 50},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Rig rig = rig_with(CASES[i].setting);
        rig.world.metrics[METRIC_MAX_CONNECTIONS] = 200;
        assert_near(wait_for_firing(&rig, CASES[i].metric, CASES[i].threshold, HOUR), NAN);
        assert_near(wait_for_firing(&rig, CASES[i].metric, CASES[i].threshold + 1, 2 * INTERVAL), NAN);
        TriggerSet fired = probe(&rig, CASES[i].metric, CASES[i].threshold + 1);
        assert_int_equal(__builtin_popcountll(fired), 1);
        assert_string_equal(trigger_name(rig.config, (size_t)__builtin_ctzll(fired)), CASES[i].name);
    }
}

TEST(what_is_off_never_fires) {
    Rig rig = rig_with("");
    assert_near(wait_for_firing(&rig, METRIC_CPU, 100, HOUR), NAN);
    assert_near(wait_for_firing(&rig, METRIC_SEMAPHORE_WAITS, 5000, HOUR), NAN);
    rig.config = config_with("enabled: false");
    rig.world.metrics[METRIC_RESTARTED] = 1;
    assert_near(storm_until_firing(&rig), NAN);
}

TEST(a_streak_counts_probes_in_a_row) {
    Rig rig = rig_with("");
    for (int i = 0; i < 30; i++)
        assert_false(probe(&rig, METRIC_THREADS_RUNNING, i % 3 == 0 ? CALM : STORM));
    for (int i = 0; i < 30; i++)
        assert_false(step(&rig, 1, false));
    assert_int_equal(probe(&rig, METRIC_THREADS_RUNNING, STORM), BIT(RUNNING_THREADS));
    assert_string_equal(rig.triggers.slots[TRIGGER_RUNNING_THREADS].detail,
                        "500 threads are running (threshold 100, 3 probes)");
}

TEST(unknown_neither_fires_nor_clears) {
    Rig rig = rig_with("");
    wait_for_firing(&rig, METRIC_THREADS_RUNNING, STORM, 2 * INTERVAL);
    assert_near(wait_for_firing(&rig, METRIC_THREADS_RUNNING, NAN, HOUR), NAN);
    assert_near(storm_until_firing(&rig), INTERVAL);
    assert_near(wait_for_firing(&rig, METRIC_THREADS_RUNNING, NAN, DAY), NAN);
    assert_int_equal(rig.triggers.slots[TRIGGER_RUNNING_THREADS].captures, 1);
}

TEST(a_week_of_one_violation_is_captured_three_times_and_then_daily) {
    Rig rig = rig_with("");
    assert_near(storm_until_firing(&rig), 3 * INTERVAL);
    assert_near(storm_until_firing(&rig), COOLDOWN);
    assert_near(storm_until_firing(&rig), COOLDOWN);
    for (int day = 0; day < 7; day++) {
        assert_true(triggers_asleep(&rig.triggers, rig.config, TRIGGER_RUNNING_THREADS));
        assert_near(storm_until_firing(&rig), DAY);
    }
}

TEST(only_a_whole_cooldown_of_calm_starts_afresh) {
    Rig rig = rig_with("");
    for (int i = 0; i < 3; i++)
        storm_until_firing(&rig);
    wait_for_firing(&rig, METRIC_THREADS_RUNNING, CALM, COOLDOWN - INTERVAL);
    assert_near(wait_for_firing(&rig, METRIC_THREADS_RUNNING, STORM, HOUR), NAN);
    wait_for_firing(&rig, METRIC_THREADS_RUNNING, CALM, COOLDOWN + INTERVAL);
    assert_near(storm_until_firing(&rig), 3 * INTERVAL);
    assert_near(storm_until_firing(&rig), COOLDOWN);
}

TEST(the_scope_says_whom_a_cooldown_silences) {
    Rig instance = rig_with(""), each = rig_with("cooldownScope: trigger");
    storm_until_firing(&instance);
    storm_until_firing(&each);
    assert_near(wait_for_firing(&each, METRIC_LOCK_WAITS, 50, DAY), 3 * INTERVAL);
    assert_near(wait_for_firing(&instance, METRIC_LOCK_WAITS, 50, COOLDOWN - INTERVAL), NAN);
    assert_int_equal(probe(&instance, METRIC_LOCK_WAITS, 50), BIT(RUNNING_THREADS) | BIT(LOCK_WAITS));
}

TEST(a_failed_capture_starts_no_cooldown) {
    Rig rig = rig_with("");
    rig.disk_fails = true;
    storm_until_firing(&rig);
    assert_near(storm_until_firing(&rig), INTERVAL);
    for (int i = 0; i < 50; i++)
        assert_true(storm_until_firing(&rig) <= MINUTE);
    rig.disk_fails = false;
    storm_until_firing(&rig);
    assert_near(storm_until_firing(&rig), COOLDOWN);
}

TEST(nothing_fires_again_while_its_capture_runs) {
    Rig rig = rig_with("probeThreshold: 1, cooldownSeconds: 0");
    rig.world.metrics[METRIC_THREADS_RUNNING] = STORM;
    assert_true(judge(&rig, INTERVAL, true));
    assert_false(judge(&rig, INTERVAL, true));
    triggers_finish(&rig.triggers, rig.config, BIT(RUNNING_THREADS), true, rig.now);
    assert_true(judge(&rig, INTERVAL, true));
}

TEST(long_transactions_need_no_streak_and_have_their_own_cooldown) {
    Rig rig = rig_with("");
    assert_int_equal(probe(&rig, METRIC_OLDEST_TRANSACTION, 3601), BIT(LONG_TRANSACTION));
    for (int i = 0; i < 5; i++)
        assert_near(wait_for_firing(&rig, METRIC_OLDEST_TRANSACTION, 9000, DAY), COOLDOWN);
    assert_near(storm_until_firing(&rig), 3 * INTERVAL);
    assert_near(storm_until_firing(&rig), COOLDOWN - 3 * INTERVAL);
}

TEST(the_temp_file_threshold_doubles_up_to_sixteen_times) {
    static const double GROWTHS[] = {100, 200, 400, 800, 1600, 1600};
    Rig rig = rig_with("");
    double level = 70 * GB;
    probe(&rig, METRIC_TEMP_BYTES, level);
    for (size_t i = 0; i < COUNT_OF(GROWTHS); i++) {
        assert_near(wait_for_firing(&rig, METRIC_TEMP_BYTES, level + GROWTHS[i] * GB, 2 * DAY), NAN);
        level += GROWTHS[i] * GB + 1;
        assert_near(wait_for_firing(&rig, METRIC_TEMP_BYTES, level, DAY), 3 * INTERVAL);
    }
    wait_for_firing(&rig, METRIC_TEMP_BYTES, 0, HOUR);
    assert_near(wait_for_firing(&rig, METRIC_TEMP_BYTES, 101 * GB, DAY), 3 * INTERVAL);
}

TEST(each_new_replica_error_fires_once_whatever_the_cooldown) {
    Rig rig = rig_with("");
    storm_until_firing(&rig);
    assert_false(see_replica_errors(&rig, ""));
    assert_int_equal(see_replica_errors(&rig, "/SQL/1062/a"), BIT(REPLICA_ERROR));
    assert_false(see_replica_errors(&rig, NULL));
    assert_false(see_replica_errors(&rig, "/SQL/1062/a"));
    assert_true(see_replica_errors(&rig, "/SQL/1062/a,eu/IO/2003/b"));
    assert_string_equal(rig.triggers.slots[TRIGGER_REPLICA_ERROR].detail,
                        "the replica's IO thread on channel eu has error 2003");
    assert_false(see_replica_errors(&rig, "eu/IO/2003/b"));
    assert_true(see_replica_errors(&rig, "/SQL/1062/a,eu/IO/2003/b"));
    triggers_free(&rig.triggers);
}

TEST(each_outage_fires_once) {
    Rig rig = rig_with("");
    for (int second = 0; second < 300; second++) {
        rig.world.metrics[METRIC_DOWN] = second % 100;
        assert_int_equal(step(&rig, 1, false), second % 100 == 10 ? BIT(UNRESPONSIVE) : 0);
    }
}

TEST(deadlocks_are_counted_over_the_last_minute) {
    Rig rig = rig_with("deadlocksPerMinuteThreshold: 10, probeThreshold: 1");
    assert_near(wait_for_firing(&rig, METRIC_DEADLOCKS, 5, HOUR), NAN);
    assert_int_equal(probe(&rig, METRIC_DEADLOCKS, 6), BIT(DEADLOCKS));
}

TEST(a_custom_rate_ignores_a_counter_reset_and_keeps_its_cooldown_over_a_reload) {
    const char *rule = "{name: idle, variable: Com_commit, below: 1, perSecond: true}";
    Rig rig = rig_with(formatted("probeThreshold: 1, cooldownScope: trigger, custom: [%s]", rule));
    static const double COUNTS[] = {1000, 1030, 0, 30, 59};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        rig.world.custom[0] = COUNTS[i];
        assert_int_equal(step(&rig, INTERVAL, true), i == 4 ? BIT(FIRST_CUSTOM) : 0);
    }
    const TriggerConfig *after =
        config_with(formatted("cooldownScope: trigger, custom: [{name: a, variable: b, above: 1}, %s]", rule));
    triggers_change_rules(&rig.triggers, &rig.config->custom, &after->custom);
    assert_near(triggers_pause_left(&rig.triggers, after, TRIGGER_FIRST_CUSTOM, rig.now), 0);
    assert_near(triggers_pause_left(&rig.triggers, after, TRIGGER_FIRST_CUSTOM + 1, rig.now), COOLDOWN);
}

/* Through the state file, as the daemon does it. It stops in boot "a", at SUNDAY by the wall clock. */
static void restart(Rig *rig, Moment start) {
    Ring *ring = ring_new(scratch_path("ring"), true);
    Snapshot saved = {0};
    RingClock clock = {0};
    Error error;
    state_add_clock(&saved, &(Moment){"a", rig->now, SUNDAY}, &clock);
    triggers_save(&rig->triggers, rig->config, rig->now, &saved);
    assert_true(state_save(ring, &saved, &error));
    snapshot_free(&saved);
    triggers_free(&rig->triggers);
    triggers_init(&rig->triggers);
    assert_true(state_load(ring, &saved, &error));
    triggers_restore(&rig->triggers, rig->config, state_read_clock(&saved, &start, &clock), &saved);
    rig->now = start.steady;
    snapshot_free(&saved);
    ring_free(ring);
}

TEST(a_pause_outlives_restarts_clock_steps_and_reboots) {
    Rig rig = rig_with("");
    for (int i = 0; i < 3; i++)
        storm_until_firing(&rig);
    see_replica_errors(&rig, "/SQL/1062/a");
    restart(&rig, (Moment){"a", rig.now + HOUR - 1, SUNDAY + WEEK});
    restart(&rig, (Moment){"a", rig.now + HOUR, SUNDAY - WEEK});
    restart(&rig, (Moment){"b", MINUTE, SUNDAY + HOUR});
    restart(&rig, (Moment){"c", HOUR, SUNDAY - WEEK});
    assert_near(storm_until_firing(&rig), DAY - 4 * HOUR);
    assert_near(storm_until_firing(&rig), DAY);
    triggers_free(&rig.triggers);
}

/* The rules again, for one trigger and in the plainest form. */
typedef struct {
    int64_t streak, captures;
    double captured_at, calm_since;
} Model;

static void model_see(Model *model, const TriggerConfig *config, double excess, double now) {
    if (excess > 0) {
        model->streak++;
        model->calm_since = INFINITY;
    } else if (excess <= 0) {
        model->streak = 0;
        model->calm_since = fmin(model->calm_since, now);
        model->captures = now >= model->calm_since + (double)config->cooldown ? 0 : model->captures;
    }
}

static bool model_pauses(const Model *model, const TriggerConfig *config, double now) {
    bool asleep = config->backoff_after && model->captures >= config->backoff_after;
    return now < model->captured_at + (double)(asleep ? config->backoff : config->cooldown);
}

static void compare_one_probe(Rig *rig, Model models[2]) {
    static const double LEVELS[] = {NAN, 0, STORM, STORM};
    static const Metric METRICS[] = {METRIC_THREADS_RUNNING, METRIC_LOCK_WAITS};
    static const TriggerSet BITS[] = {BIT(RUNNING_THREADS), BIT(LOCK_WAITS)};
    const TriggerConfig *config = rig->config;
    double *metrics = rig->world.metrics;
    if (random_below(3) == 0) {
        Metric changing = RANDOM_OF(METRICS);
        metrics[changing] = RANDOM_OF(LEVELS);
    }
    TriggerSet fired = step(rig, INTERVAL, true), expected = 0;
    for (size_t i = 0; i < 2; i++)
        model_see(&models[i], config, metrics[METRICS[i]], rig->now);
    for (size_t i = 0; i < 2; i++)
        if (metrics[METRICS[i]] > 0 && models[i].streak >= config->probe_threshold &&
            !model_pauses(&models[i], config, rig->now) &&
            (config->cooldown_scope == SCOPE_TRIGGER || !model_pauses(&models[1 - i], config, rig->now)))
            expected |= BITS[i];
    assert_int_equal(fired, expected);
    for (size_t i = 0; i < 2; i++) {
        models[i].captures += (fired & BITS[i]) != 0;
        models[i].captured_at = fired & BITS[i] ? rig->now : models[i].captured_at;
    }
}

TEST(random_histories_follow_the_rules) {
    for (int round = 0; round < 60; round++) {
        Rig rig = rig_with(formatted("probeThreshold: %d, backoffAfterCaptures: %d, cooldownSeconds: %zu, "
                                     "backoffSeconds: 2000, cooldownScope: %s",
                                     1 + round % 3, round % 5, random_below(400), round % 2 ? "trigger" : "instance"));
        Model models[] = {{0, 0, -INFINITY, INFINITY}, {0, 0, -INFINITY, INFINITY}};
        for (int i = 0; i < 2000; i++)
            compare_one_probe(&rig, models);
    }
}
