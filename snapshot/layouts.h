/* The columns of the sections that one folder writes and another reads. A released column never moves. */
#pragma once

#define FINDINGS_COLUMNS "rank kind connection_id user victims confidence summary action sql host sql_label cost hint"
#define KILLS_COLUMNS "ts connection_id user host age_seconds outcome sql reason"
#define LOSSES_COLUMNS "ts end_ts events reason"
#define SHAPES_COLUMNS "digest shape"
#define STATEMENTS_COLUMNS                                                                                             \
    "ts thread_id event_id user host db type duration_us lock_us rows_examined rows_sent connection_id rows_affected " \
    "no_index temp_tables temp_disk_tables sort_passes errno nesting event_name digest sql"
