/* The latest deadlock: both statements, and the loser. */
#include <math.h>

#include "base/text.h"
#include "diagnosis/finding.h"

enum { RECENT_SECONDS = 60 };

static Process party(const Table *deadlock, size_t row) {
    return (Process){.id = table_id(deadlock, row, "id"),
                     .user = table_get(deadlock, row, "user"),
                     .host = table_get(deadlock, row, "host"),
                     .sql = table_get(deadlock, row, "sql")};
}

static double recent_count(const Scene *scene) {
    double count = 0, seconds = 0;
    for (size_t row = table_rows(scene->history); row-- > 0 && seconds < RECENT_SECONDS;) {
        count += fmax(0, table_number(scene->history, row, "deadlocks"));
        seconds += fmax(0, table_number(scene->history, row, "interval_seconds"));
    }
    return fmax(count, 1);
}

void diagnose_deadlock(Scene *scene, Findings *findings) {
    const Table *deadlock = scene_table(scene, "deadlock");
    if (table_rows(deadlock) < 2 ||
        !(table_number(deadlock, 0, "age_seconds") <= RECENT_SECONDS || scene_fired(scene, "deadlocks")))
        return;
    size_t lost = table_find(deadlock, "rolled_back", "1");
    Finding *finding = finding_add(findings, scene, "deadlock", WEIGHT_BACKGROUND, "deadlocks");
    finding->likely = lost == TABLE_NONE;
    lost = finding->likely ? 1 : lost;
    Process loser = party(deadlock, lost), winner = party(deadlock, lost ? 0 : 1);
    finding->victims = recent_count(scene);
    finding_blame(finding, &loser);
    finding_say(finding,
                "%s in the last minute. In the latest, on %s, connection %s was rolled back, and connection %s went on "
                "with: %s",
                label_count(finding->victims, "deadlock").text,
                text_or(table_get(deadlock, lost, "waiting_for"), "a table"), phrase_who(&loser).text,
                phrase_who(&winner).text, phrase_sql(winner.sql).text);
    finding_set_sql(finding, "the loser", loser.sql);
    buffer_add(&finding->hint, "Nothing to end. Make both take their rows in the same order, and retry the loser.");
}
