/* Fills the mysql group from defaultsFile and passwordFile. What the settings give themselves always wins. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/option_file.h"
#include "config/value.h"

typedef struct {
    Draft *draft;
    bool address_given, tls_mode_read, wants_tcp, wants_socket;
} Merge;

/* systemd puts what LoadCredential= names in a folder of its choosing. */
static char *credential_path(const char *path) {
    static const char *const PREFIXES[] = {"${CREDENTIALS_DIRECTORY}/", "$CREDENTIALS_DIRECTORY/", "%d/", ""};
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    for (size_t i = 0; directory && *path != '/' && i < COUNT_OF(PREFIXES); i++)
        if (text_starts(path, PREFIXES[i]))
            return xformat("%s/%s", directory, path + strlen(PREFIXES[i]));
    return xstrdup(path);
}

static bool fill(const Merge *merge, const char *key, const char *value, Error *error) {
    const Setting *setting = setting_find(key);
    return draft_given(merge->draft, key) || value_parse(setting, merge->draft->config, value) ||
           error_set(error, "must be %s", value_allowed(setting).text);
}

/* MariaDB's client has flags where MySQL's has ssl-mode. They never weaken a mode that the file gives. */
static bool take_tls_flag(Merge *merge, const char *name, const char *value, Error *error) {
    bool on = true;
    if (value && !value_parse_bool(value, &on))
        return error_set(error, "%s must be 0 or 1", name);
    TlsMode mode = merge->draft->config->mysql.tls_mode;
    if (text_equal(name, "ssl-verify-server-cert"))
        return !on || fill(merge, "mysql.tlsMode", "verify-identity", error);
    if (merge->tls_mode_read || mode > TLS_REQUIRED)
        return true;
    return fill(merge, "mysql.tlsMode", on == text_equal(name, "ssl") ? "required" : "disabled", error);
}

static bool take_option(void *context, const char *name, const char *value, Error *error) {
    static const struct {
        const char *option, *key;
    } OPTIONS[] = {
        {"user", "mysql.user"},         {"password", "mysql.password"}, {"host", "mysql.host"},
        {"port", "mysql.port"},         {"socket", "mysql.socket"},     {"ssl-mode", "mysql.tlsMode"},
        {"ssl-ca", "mysql.tlsCa"},      {"ssl-cert", "mysql.tlsCert"},  {"ssl-key", "mysql.tlsKey"},
        {"compress", "mysql.compress"},
    };
    Merge *merge = context;
    if (text_among(name, "ssl|skip-ssl|disable-ssl|ssl-verify-server-cert"))
        return take_tls_flag(merge, name, value, error);
    if (text_equal(name, "protocol")) {
        merge->wants_tcp = text_equal_nocase(value, "tcp");
        merge->wants_socket = text_equal_nocase(value, "socket");
    }
    merge->tls_mode_read |= text_equal(name, "ssl-mode");
    if (merge->address_given && text_among(name, "host|socket"))
        return true;
    if (!value && text_equal(name, "compress"))
        value = "true";
    for (size_t i = 0; value && i < COUNT_OF(OPTIONS); i++)
        if (text_equal(name, OPTIONS[i].option) && !fill(merge, OPTIONS[i].key, value, error))
            return error_set(error, "%s %s", name, error->text);
    return true;
}

/* To the mysql client `localhost` means the socket, unless the protocol says otherwise. */
static void choose_transport(const Merge *merge) {
    Config *config = merge->draft->config;
    bool remote_host = config->mysql.host && !text_equal(config->mysql.host, "localhost");
    bool tcp = merge->wants_tcp || draft_given(merge->draft, "mysql.port") || (remote_host && !merge->wants_socket);
    value_clear(setting_find(tcp ? "mysql.socket" : "mysql.host"), config);
    if (tcp && !config->mysql.host)
        config->mysql.host = xstrdup("127.0.0.1");
}

static bool read_defaults_file(Draft *draft) {
    MysqlConfig *mysql = &draft->config->mysql;
    Merge merge = {.draft = draft, .address_given = mysql->socket || mysql->host || mysql->gcp_instance};
    Error problem;
    char *path = mysql->defaults_file ? credential_path(mysql->defaults_file) : NULL;
    bool ok = !path || option_file_read(path, take_option, &merge, &problem) ||
              draft_fail(draft, "mysql.defaultsFile", problem.text);
    free(path);
    if (!merge.address_given)
        choose_transport(&merge);
    /* MySQL's client takes a CA as a wish to verify against it. */
    if (mysql->tls_ca && !draft_given(draft, "mysql.tlsCa") && !draft_given(draft, "mysql.tlsMode") &&
        !merge.tls_mode_read && mysql->tls_mode != TLS_DISABLED && mysql->tls_mode < TLS_VERIFY_CA)
        mysql->tls_mode = TLS_VERIFY_CA;
    return ok;
}

static bool read_password_file(Draft *draft) {
    MysqlConfig *mysql = &draft->config->mysql;
    char *path = credential_path(mysql->password_file);
    Buffer text = {0};
    bool ok = file_read(path, 65536, &text);
    if (ok) {
        char *password = file_skip_bom(text.data);
        free(mysql->password);
        mysql->password = xstrndup(password, strcspn(password, "\r\n"));
    } else {
        draft_fail_at(draft, *draft_origin(draft, "mysql.passwordFile"), "mysql.passwordFile: cannot read %s: %s", path,
                      strerror(errno));
    }
    buffer_free(&text);
    free(path);
    return ok;
}

static bool check_tls_files(Draft *draft) {
    static const char *const KEYS[] = {"mysql.tlsCa", "mysql.tlsCert", "mysql.tlsKey"};
    const MysqlConfig *mysql = &draft->config->mysql;
    for (size_t i = 0; i < COUNT_OF(KEYS) && mysql->tls_mode != TLS_DISABLED; i++) {
        char **field = setting_field(setting_find(KEYS[i]), draft->config);
        if (!*field)
            continue;
        char *path = credential_path(*field);
        free(*field);
        *field = path;
        if (access(path, F_OK) != 0 && errno != EACCES)
            return draft_fail_at(draft, *draft_origin(draft, KEYS[i]), "%s: cannot read %s: %s", KEYS[i], path,
                                 strerror(errno));
    }
    if (mysql->tls_mode == TLS_VERIFY_CA && !mysql->tls_ca)
        return draft_fail(draft, "mysql.tlsMode", "verify-ca needs mysql.tlsCa");
    return !mysql->tls_key || mysql->tls_cert || draft_fail(draft, "mysql.tlsKey", "needs mysql.tlsCert");
}

bool draft_read_credentials(Draft *draft) {
    return read_defaults_file(draft) && (!draft->config->mysql.password_file || read_password_file(draft)) &&
           check_tls_files(draft);
}
