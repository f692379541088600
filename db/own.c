/* The recorder's own connections and statements, so that it can leave them out of what it records. */
#include "db/internal.h"

static _Atomic uint64_t connections[8];
static _Atomic uint64_t statements;

void own_connections_replace(uint64_t old_id, uint64_t new_id) {
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        uint64_t expected = old_id;
        if (atomic_compare_exchange_strong(&connections[i], &expected, new_id))
            return;
    }
}

bool db_is_own_connection(uint64_t id) {
    for (size_t i = 0; id && i < COUNT_OF(connections); i++)
        if (atomic_load(&connections[i]) == id)
            return true;
    return false;
}

void db_list_own_connections(Buffer *out) {
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        uint64_t id = atomic_load(&connections[i]);
        if (id) {
            buffer_printf(out, "%s%ju", separator, (uintmax_t)id);
            separator = ",";
        }
    }
}

void own_statements_count(void) {
    atomic_fetch_add(&statements, 1);
}

uint64_t db_statements_sent(void) {
    return atomic_load(&statements);
}
