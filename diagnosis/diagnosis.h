/* From a snapshot's tables to ranked findings and the first screen. Pure: it reads nothing but the snapshot, which
 * must already be masked. docs/findings.md describes each kind. */
#pragma once

#include "snapshot/snapshot.h"

/* Adds the `findings` section, and `long_transactions` when there are any. */
void diagnosis_run(Snapshot *snapshot);
/* Writes the summary from `meta`, `findings` and the sections' statuses. */
void diagnosis_summarise(Snapshot *snapshot);
