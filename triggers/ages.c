#include "triggers/ages.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    SLACK_SECONDS = 2,  /* the server counts whole seconds */
    SHORTEST_DST = 1800 /* an error of a daylight-saving change could hide in a longer gap */
};

/* Until its first write a transaction has 0 for an id on MariaDB, and a reused address on MySQL. */
static uint64_t real_trx_id(const Table *transactions, size_t row) {
    uint64_t id = table_id(transactions, row, "trx_id");
    return id < (uint64_t)1 << 48 ? id : 0;
}

bool ages_is_same(const OpenTransaction *known, const Table *transactions, size_t row) {
    return known->connection_id == table_id(transactions, row, "id") &&
           text_equal(known->started, table_get(transactions, row, "started")) &&
           (!known->trx_id || known->trx_id == real_trx_id(transactions, row));
}

static int by_connection(const void *a, const void *b) {
    return COMPARE(((const OpenTransaction *)a)->connection_id, ((const OpenTransaction *)b)->connection_id);
}

/* The entry for a row of `transactions`, or NULL. */
static const OpenTransaction *find_known(const Ages *ages, const Table *transactions, size_t row) {
    OpenTransaction key = {.connection_id = table_id(transactions, row, "id")};
    size_t at = array_lower_bound(&key, ages->items, ages->count, sizeof key, by_connection);
    for (; at < ages->count && ages->items[at].connection_id == key.connection_id; at++)
        if (ages_is_same(&ages->items[at], transactions, row))
            return &ages->items[at];
    return NULL;
}

static OpenTransaction first_sight(const Ages *ages, const Table *transactions, size_t row, double now) {
    OpenTransaction fresh = {.connection_id = table_id(transactions, row, "id"), .proven = now};
    text_copy(fresh.started, sizeof fresh.started, table_get(transactions, row, "started"));
    double claimed = fmax(0, table_number(transactions, row, "age_seconds"));
    /* A prepared XA transaction that has lost its connection only seems new. */
    if (!ages->has_read || !fresh.connection_id) {
        fresh.began = now - claimed;
        return fresh;
    }
    double gap = now - ages->read_at;
    double drift = table_number(transactions, row, "server_time") - ages->server_time - gap;
    bool borne_out = claimed <= gap + SLACK_SECONDS && gap < SHORTEST_DST && fabs(drift) <= SLACK_SECONDS;
    fresh.began = now - fmin(claimed, gap);
    if (borne_out)
        fresh.proven = now - fmax(0, fmin(claimed - 1, gap));
    return fresh;
}

void ages_update(Ages *ages, const Table *transactions, double from, double now) {
    Ages next = {.has_read = true, .read_at = from, .server_time = table_number(transactions, 0, "server_time")};
    /* An empty list has no server time, so it is carried on: a step then still shows at the next reading. */
    if (isnan(next.server_time))
        next.server_time = ages->has_read ? ages->server_time + (from - ages->read_at) : NAN;
    for (size_t row = 0; row < table_rows(transactions); row++) {
        const OpenTransaction *known = find_known(ages, transactions, row);
        OpenTransaction *added = ARRAY_ADD(next.items, next.count);
        *added = known ? *known : first_sight(ages, transactions, row, now);
        added->trx_id = real_trx_id(transactions, row);
    }
    array_sort(next.items, next.count, sizeof *next.items, by_connection);
    ages_free(ages);
    *ages = next;
}

double ages_oldest(const Ages *ages, double now) {
    double oldest = 0;
    for (size_t i = 0; i < ages->count; i++)
        oldest = fmax(oldest, now - ages->items[i].began);
    return floor(oldest);
}

void ages_correct(const Ages *ages, Table *transactions, double now) {
    for (size_t row = 0; row < table_rows(transactions); row++) {
        const OpenTransaction *known = find_known(ages, transactions, row);
        double claimed = table_number(transactions, row, "age_seconds");
        if (known)
            table_set_number(transactions, row, "age_seconds", floor(now - known->began));
        else if (claimed < 0)
            table_set_number(transactions, row, "age_seconds", NAN);
    }
}

void ages_free(Ages *ages) {
    free(ages->items);
    *ages = (Ages){0};
}
