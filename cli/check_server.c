/* The part of `myflight check` that concerns the server: account, grants, instruments, and what can be measured. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/checklist.h"
#include "collectors/grants.h"
#include "collectors/instruments.h"
#include "collectors/sampler.h"
#include "collectors/sections.h"

static void add_grants(Checklist *list, const Grant *grants, size_t count, const char *account) {
    for (size_t i = 0; i < count; i++) {
        Buffer statement = {0};
        grants_statement(grants[i].privilege, grants[i].object, account, &statement);
        checklist_add_sql(list, &statement);
    }
}

static void add_create_user(Checklist *list, const MysqlConfig *mysql, const char *account, bool mariadb) {
    Buffer statement = {0};
    bool by_socket = !mysql->password && !mysql->host && !mysql->gcp_instance;
    if (by_socket && !mariadb) {
        buffer_add(&statement,
                   "-- If the plugin is not loaded yet: INSTALL PLUGIN auth_socket SONAME 'auth_socket.so'");
        checklist_add_sql(list, &statement);
    }
    buffer_add(&statement, "CREATE USER IF NOT EXISTS ");
    grants_quote_account(account, &statement);
    if (by_socket)
        buffer_printf(&statement, " IDENTIFIED WITH %s;", mariadb ? "unix_socket" : "auth_socket");
    else
        buffer_add(&statement, " IDENTIFIED BY <the password in mysql.passwordFile, in quotes>;");
    checklist_add_sql(list, &statement);
    const struct passwd *self = getpwuid(geteuid());
    if (by_socket && !(self && text_equal(self->pw_name, mysql->user)))
        checklist_add(list, MARK_NOTE, "login",
                      "with no password, only the system user %s can log in: try sudo -u %s myflight check",
                      mysql->user, mysql->user);
}

void check_refused_login(Checklist *list, const Config *config, const DbFailure *failure) {
    enum { ACCESS_DENIED = 1045, HOST_NOT_ALLOWED = 1130, DENIED_BY_PLUGIN = 1698 };
    if (failure->code != ACCESS_DENIED && failure->code != HOST_NOT_ALLOWED && failure->code != DENIED_BY_PLUGIN)
        return;
    const MysqlConfig *mysql = &config->mysql;
    char *account = xformat("%s@%s", mysql->user, mysql->host || mysql->gcp_instance ? "%" : "localhost");
    Grant needed[GRANTS_MAX];
    add_create_user(list, mysql, account, text_contains(failure->server_version, "MariaDB"));
    add_grants(list, needed, grants_for_version(failure->server_version, config, needed), account);
    free(account);
}

static size_t check_grants(Checklist *list, const Config *config, Db *db) {
    Grant missing[GRANTS_MAX];
    size_t count = grants_missing(db, config, missing);
    for (size_t i = 0; i < count; i++)
        checklist_add(list, MARK_MISSING, "grants", "%s on %s, for %s", missing[i].privilege, missing[i].object,
                      missing[i].purpose);
    add_grants(list, missing, count, db_facts(db)->account);
    if (!count)
        checklist_add(list, MARK_OK, "grants", "all that the settings need");
    return count;
}

static void advise_instrument(Checklist *list, const Instrument *instrument, bool can_change_now) {
    Buffer text = {0};
    instruments_option(instrument, &text);
    checklist_add_option(list, &text);
    if (can_change_now) {
        instruments_statement(instrument, &text);
        buffer_add_char(&text, ';');
        checklist_add_sql(list, &text);
    }
}

/* While the instruments cannot be read, all that is off by default has to be named, or it would take a second round. */
static void advise_blindly(Checklist *list, const Config *config, const ServerFacts *facts) {
    if (!facts->performance_schema) {
        Buffer option = {0};
        checklist_add(list, MARK_ADVICE, "instruments",
                      "performance_schema is off: response times and what an idle lock holder "
                      "ran are unknown, and metadata lock holders are inferred");
        buffer_add(&option, "performance_schema = ON");
        checklist_add_option(list, &option);
    }
    for (const Instrument *one = INSTRUMENTS; one < INSTRUMENTS + INSTRUMENTS_COUNT; one++)
        if (instruments_wanted(one, config, facts) && !one->on_by_default && !config->mysql.enable_instruments)
            advise_instrument(list, one, facts->performance_schema);
}

static void check_instruments(Checklist *list, const Config *config, Db *db) {
    Table *section = section_read(section_find("instruments"), db, &(Snapshot){0}, NULL);
    size_t off = 0;
    for (const Instrument *one = INSTRUMENTS; one < INSTRUMENTS + INSTRUMENTS_COUNT; one++) {
        if (!instruments_missing(section, one, config, db_facts(db)))
            continue;
        off++;
        if (config->mysql.enable_instruments)
            continue;
        checklist_add(list, MARK_ADVICE, "instruments", "%s is off; it shows %s", one->name, one->gives);
        advise_instrument(list, one, true);
    }
    if (!table_usable(section))
        advise_blindly(list, config, db_facts(db));
    else if (!off || config->mysql.enable_instruments)
        checklist_add(list, MARK_OK, "instruments", off ? "some are off, and the daemon will turn them on" : "all on");
    table_free(section);
}

static void check_probe(Checklist *list, const Config *config, Db *db) {
    Sampler sampler = {0};
    SamplerResult result;
    sampler_read(&sampler, db, config, DEPTH_PROBE, &result);
    if (!result.answered)
        checklist_add(list, MARK_MISSING, "probe", "%s", result.failure.error.text);
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (result.gaps[gap].why[0])
            checklist_add(list, gap == GAP_CUSTOM ? MARK_MISSING : MARK_NOTE, "probe", "%s are unknown: %s",
                          sampler_gap_name(gap), result.gaps[gap].why);
    sampler_result_free(&result);
}

static void check_host(Checklist *list, const ServerFacts *facts) {
    ServerPlace place = place_find(facts);
    if (!place.local) {
        checklist_add(list, MARK_NOTE, "host",
                      "the server is on another machine: CPU, memory and temp files are unknown");
        return;
    }
    Table *files = section_read(section_find("temp_files"), NULL, NULL, &place);
    if (table_usable(files))
        checklist_add(list, MARK_OK, "host", "the server is process %d, and its temp files can be read", place.pid);
    else
        checklist_add(list, MARK_NOTE, "host",
                      "temp files are unknown (%s): they need the server's user, or the "
                      "capabilities that the systemd unit gives",
                      files->note);
    table_free(files);
}

void check_server(Checklist *list, const Config *config, Db *db) {
    const ServerFacts *facts = db_facts(db);
    checklist_add(list, MARK_OK, "login", "%s on %s:%u, version %s%s%s", facts->account, facts->hostname, facts->port,
                  facts->version, facts->tls_cipher[0] ? ", TLS " : "", facts->tls_cipher);
    size_t lacking = check_grants(list, config, db);
    check_instruments(list, config, db);
    if (!lacking)
        check_probe(list, config, db);
    check_host(list, facts);
}
