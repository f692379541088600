#include "ringbuf/state.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "ringbuf/atomic.h"
#include "snapshot/format.h"

#define STATE_FILE ".state"

Moment moment_now(void) {
    Moment now = {.steady = clock_steady(), .wall = clock_wall()};
    Buffer id = {0};
    if (file_read("/proc/sys/kernel/random/boot_id", sizeof now.boot_id, &id))
        text_copy(now.boot_id, sizeof now.boot_id, text_trim(id.data));
    buffer_free(&id);
    return now;
}

static bool same_boot(const Moment *then, const Moment *now) {
    return now->boot_id[0] && text_equal(then->boot_id, now->boot_id) && then->steady <= now->steady + 1;
}

static double moment_elapsed(const Moment *then, const Moment *now) {
    if (same_boot(then, now))
        return fmax(0, now->steady - then->steady);
    /* Across a boot only the wall clock can tell, but no less than this boot's length has passed. */
    return fmax(now->wall - then->wall, now->boot_id[0] ? now->steady : 0);
}

void state_add_clock(Snapshot *state, const Moment *now, const RingClock *clock) {
    Table *table = snapshot_add(state, table_new("clock", "boot_id steady wall skew skew_age"));
    size_t row = TABLE_ADD(table, now->boot_id);
    table_set_number(table, row, "steady", now->steady);
    table_set_number(table, row, "wall", now->wall);
    table_set_number(table, row, "skew", clock->skew);
    table_set_number(table, row, "skew_age", now->steady - clock->skew_since);
}

double state_read_clock(const Snapshot *state, const Moment *now, RingClock *clock) {
    const Table *table = snapshot_find(state, "clock");
    Moment then = {.steady = table_number(table, 0, "steady"), .wall = table_number(table, 0, "wall")};
    if (isnan(then.steady) || isnan(then.wall))
        return now->steady;
    text_copy(then.boot_id, sizeof then.boot_id, table_get(table, 0, "boot_id"));
    double taken_at = now->steady - moment_elapsed(&then, now);
    *clock = (RingClock){
        .wall = then.wall,
        .steady = taken_at,
        .skew = fmax(0, table_number(table, 0, "skew")),
        .skew_since = taken_at - fmax(0, table_number(table, 0, "skew_age")),
    };
    return taken_at;
}

bool state_save(Ring *ring, const Snapshot *state, Error *error) {
    if (!ring_open(ring, error))
        return false;
    Buffer content = {0};
    format_write(state, &content);
    bool ok = atomic_replace(ring_folder(ring), STATE_FILE, &content) ||
              error_set(error, "cannot save the cooldowns: %s", strerror(errno));
    buffer_free(&content);
    return ok;
}

bool state_load(Ring *ring, Snapshot *state, Error *error) {
    int fd = openat(ring_folder(ring), STATE_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || error_set(error, "cannot read " STATE_FILE ": %s", strerror(errno));
    if (format_read(fd, (ReadOptions){0}, state, error))
        return true;
    snapshot_free(state);
    return error_set(error, STATE_FILE ": %s", error->text);
}
