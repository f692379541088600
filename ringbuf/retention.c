#include "ringbuf/retention.h"

#include <math.h>

/* A disk that something else fills is itself an incident, and deleting the evidence would free next to nothing. */
enum { FRESH_INCIDENT_SECONDS = 86400 };

typedef struct {
    RingFile *files;
    size_t count;
    int64_t snapshots_over, statements_over, space_wanted;
} Plan;

static void doom(Plan *plan, RingFile *file) {
    file->doomed = true;
    *(file->name.kind == KIND_STATEMENTS ? &plan->statements_over : &plan->snapshots_over) -= file->size;
    plan->space_wanted -= file->size;
}

static void drop_statements(Plan *plan) {
    for (RingFile *file = plan->files; file < plan->files + plan->count; file++)
        if (!file->doomed && file->name.kind == KIND_STATEMENTS &&
            (plan->statements_over > 0 || plan->space_wanted > 0))
            doom(plan, file);
}

static void drop_routine(Plan *plan) {
    for (RingFile *file = plan->files; file < plan->files + plan->count; file++)
        if (!file->doomed && file->name.kind == KIND_ROUTINE && (plan->snapshots_over > 0 || plan->space_wanted > 0))
            doom(plan, file);
}

/* A follow-up goes when its incident does, by age. */
static void drop_incidents(Plan *plan, double now) {
    for (RingFile *file = plan->files; file < plan->files + plan->count; file++) {
        bool fresh = now - (double)file->name.time < FRESH_INCIDENT_SECONDS;
        if (!file->doomed && file->name.kind >= KIND_FOLLOWUP &&
            (plan->snapshots_over > 0 || (plan->space_wanted > 0 && !fresh)))
            doom(plan, file);
    }
}

bool retention_plan(RingFile *files, size_t count, const RetentionPolicy *policy) {
    bool statements = policy->incoming_kind == KIND_STATEMENTS;
    Plan plan = {files, count, -policy->max_size, -policy->max_statement_size, policy->space_wanted};
    *(statements ? &plan.statements_over : &plan.snapshots_over) += policy->incoming;
    for (RingFile *file = files; file < files + count; file++) {
        *(file->name.kind == KIND_STATEMENTS ? &plan.statements_over : &plan.snapshots_over) += file->size;
        file->doomed = false;
        if (policy->now - (double)file->name.time > policy->max_age)
            doom(&plan, file);
    }
    drop_statements(&plan);
    if (statements)
        return plan.statements_over <= 0 && plan.space_wanted <= 0;
    drop_routine(&plan);
    drop_incidents(&plan, policy->now);
    return policy->incoming_kind >= KIND_FOLLOWUP || plan.space_wanted <= 0;
}

double ring_clock_now(RingClock *clock, double wall, double steady, double max_age) {
    enum { SMALLEST_STEP = 60 };
    double step = clock->wall > 0 ? (wall - clock->wall) - (steady - clock->steady) : 0;
    if (fabs(step) > SMALLEST_STEP) {
        clock->skew = fmax(0, clock->skew + step);
        clock->skew_since = steady;
    }
    if (steady - clock->skew_since > max_age)
        clock->skew = 0;
    clock->wall = wall;
    clock->steady = steady;
    return wall - clock->skew;
}
