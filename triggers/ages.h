/* How old each open transaction really is.
 *
 * The server gives a start time in its local zone, by its wall clock. That is wrong after a clock step, and can be an
 * hour off around a daylight-saving change. So the server's figure counts only when a transaction is first seen, and
 * only as far as the previous reading bears it out. From then on the recorder's steady clock does the counting.
 * A zeroed Ages has seen nothing. */
#pragma once

#include "snapshot/table.h"

typedef struct {
    uint64_t connection_id, trx_id;
    char started[24]; /* as the server prints it; with the connection, the transaction's identity */
    double began;     /* the best estimate, on the steady clock */
    double proven;    /* it surely began no later than this */
    bool settled;     /* the kill policy has had its last word on it */
    bool reported;    /* a reason that may pass has been logged */
} OpenTransaction;

typedef struct {
    OpenTransaction *items; /* by connection */
    size_t count;
    bool has_read;
    double read_at, server_time; /* of the last reading */
} Ages;

/* Takes a complete reading of the `transactions` section, which began at `from` and ended at `now`. */
void ages_update(Ages *ages, const Table *transactions, double from, double now);
/* Whether the row is the transaction that `known` describes, and not a later one of the same connection. */
bool ages_is_same(const OpenTransaction *known, const Table *transactions, size_t row);
/* The best estimate for the oldest, or 0. */
double ages_oldest(const Ages *ages, double now);
/* Puts these ages in `age_seconds`, in place of the server's figures. */
void ages_correct(const Ages *ages, Table *transactions, double now);
void ages_free(Ages *ages);
