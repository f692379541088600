#include "report/duckdb.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"

/* The script goes in as a file, since a list of paths can outgrow an argument. */
static int script_file(const char *script) {
    char *offline = xformat("SET autoinstall_known_extensions = false; SET enable_progress_bar = false;\n%s", script);
    int fd = file_in_memory(offline, strlen(offline));
    free(offline);
    return fd;
}

bool duckdb_start(DuckDb *duckdb, const char *script, Error *error) {
    int input = script_file(script), ends[2];
    if (input < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        file_close(input);
        return error_set(error, "cannot run duckdb: %s", strerror(errno));
    }
    /* The user's .duckdbrc could change what it prints. */
    char words[][10] = {"duckdb", "-batch", "-bail", "-init", "/dev/null"};
    char *arguments[] = {words[0], words[1], words[2], words[3], words[4], NULL};
    duckdb->pid = spawn_start(&(Spawn){.arguments = arguments, .input = input, .output = ends[1]}, error);
    close(input);
    close(ends[1]);
    duckdb->output = duckdb->pid < 0 ? NULL : fdopen(ends[0], "r");
    if (duckdb->output)
        return true;
    close(ends[0]);
    return error_set(error,
                     "Parquet needs the DuckDB command on PATH (%s). Get it from https://duckdb.org/install, or with "
                     "`conda install -c conda-forge duckdb-cli`",
                     error->text);
}

bool duckdb_finish(DuckDb *duckdb, Error *error) {
    int status = 0;
    while (getc_unlocked(duckdb->output) != EOF)
        continue;
    fclose(duckdb->output);
    if (TEMP_FAILURE_RETRY(waitpid(duckdb->pid, &status, 0)) > 0 && status == 0)
        return true;
    spawn_describe_status(status, error);
    return error_set(error, "duckdb %s", error->text);
}

bool duckdb_run(const char *script, Error *error) {
    DuckDb duckdb = {0};
    return duckdb_start(&duckdb, script, error) && duckdb_finish(&duckdb, error);
}

bool duckdb_check(Error *error) {
    return duckdb_run("", error);
}
