/* Group Replication and Galera, as one list of members. */
#include <stdlib.h>
#include <string.h>

#include "base/label.h"
#include "base/text.h"
#include "collectors/instruments.h"
#include "collectors/readers.h"

#define WSREP_SQL                                                                                                      \
    "SHOW GLOBAL STATUS WHERE Variable_name IN ('wsrep_cluster_status', 'wsrep_cluster_size', 'wsrep_local_index', "   \
    "'wsrep_incoming_addresses', 'wsrep_local_state_comment', 'wsrep_local_recv_queue')"

static const char *galera_own_state(const Table *status) {
    const char *state = table_lookup(status, "wsrep_local_state_comment");
    if (!text_equal_nocase(table_lookup(status, "wsrep_cluster_status"), "Primary"))
        return "NON_PRIMARY";
    /* A donor still serves and commits, and every backup makes one. */
    return text_starts(state, "Join") && !text_equal(state, "Joined") ? "RECOVERING" : "ONLINE";
}

/* Galera lists only the members that are in touch. One that has no address for clients is known by its place. */
static void add_galera_members(const Table *status, Table *table) {
    char *addresses = xstrdup(text_or(table_lookup(status, "wsrep_incoming_addresses"), "")), *cursor = addresses;
    uint64_t size = text_id(table_lookup(status, "wsrep_cluster_size"));
    uint64_t own = size > 1 ? text_id(table_lookup(status, "wsrep_local_index")) : 0;
    for (uint64_t i = 0; i == 0 || (i < size && i < 1000); i++) {
        const char *address = strsep(&cursor, ",");
        bool named = text_contains(address, ":") && !text_ends(address, ":0");
        size_t row = TABLE_ADD(
            table, named ? address : label_format("node %ju", (uintmax_t)i + 1).text,
            i == own || text_equal(galera_own_state(status), "NON_PRIMARY") ? galera_own_state(status) : "ONLINE");
        table_set(table, row, "is_self", i == own ? "1" : "0");
        table_set(table, row, "applier_queue", i == own ? table_lookup(status, "wsrep_local_recv_queue") : NULL);
        table_set(table, row, "source", "galera");
    }
    free(addresses);
}

void group_read_members(Reading *reading, Table *table) {
    if (db_facts(reading->db)->group == GROUP_REPLICATION) {
        reading_fetch(reading, table);
        return;
    }
    Table *status = db_select(reading->db, "name:Variable_name value", WSREP_SQL);
    table_set_status(table, status->status, "%s", text_or(status->note, ""));
    if (table_usable(status))
        add_galera_members(status, table);
    table_free(status);
}

void group_read_instrumented(Reading *reading, Table *table) {
    if (reading_fetch(reading, table) &&
        !instruments_enabled(snapshot_find(reading->so_far, "instruments"), INSTRUMENT_GROUP))
        table_set_status(table, STATUS_TRUNCATED, "Group Replication's instruments are off");
}
