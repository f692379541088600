/* Loading: defaults, then the file, then the command line. */
#include "config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/rules.h"
#include "config/value.h"

enum { FILE_SIZE_MAX = 1 << 20 };

static void set_default(Draft *draft, const Setting *setting) {
    value_clear(setting, draft->config);
    if (setting->fallback)
        value_parse(setting, draft->config, setting->fallback);
}

static bool reject(const Draft *draft, const Setting *setting, const Node *node) {
    Origin origin = draft->origins[setting - SETTINGS];
    Label allowed = value_allowed(setting);
    if (node->type != NODE_SCALAR || setting->secret)
        return draft_fail_at(draft, origin, "%s: must be %s", setting->key, allowed.text);
    return draft_fail_at(draft, origin, "%s: must be %s, not \"%.100s\"", setting->key, allowed.text, node->text);
}

static bool apply_list(Draft *draft, const Setting *setting, const Node *list) {
    Origin *origin = &draft->origins[setting - SETTINGS];
    Error problem;
    if (setting->type == SETTING_RULES)
        return rules_parse(list, setting_field(setting, draft->config), &origin->line, &problem) ||
               draft_fail(draft, setting->key, problem.text);
    for (size_t i = 0; i < list->count; i++) {
        const Node *item = list->children[i];
        if (setting->type != SETTING_LIST || item->type != NODE_SCALAR ||
            !value_parse(setting, draft->config, item->text))
            return reject(draft, setting, list);
    }
    return setting->type == SETTING_LIST || reject(draft, setting, list);
}

static bool apply_value(Draft *draft, const char *key, const Node *node, Origin origin) {
    const Setting *setting = setting_find(key);
    /* What follows the colon is a value, and may be a password. */
    if (!setting && strchr(key, ':'))
        return draft_fail_at(draft, origin, "%.*s: put a space after the colon", (int)strcspn(key, ":"), key);
    if (!setting)
        return draft_fail_at(draft, origin, "unknown key %s: did you mean %s?", key, setting_nearest(key));
    Origin *known = &draft->origins[setting - SETTINGS];
    if (origin.layer == FROM_FILE && known->layer == FROM_FILE)
        return draft_fail_at(draft, origin, "duplicate key %s: it is already given on line %zu", key, known->line);
    bool unset = setting->type == SETTING_TEXT && !setting->fallback && text_equal(node->text, "");
    if (node->type == NODE_NULL || unset) {
        *known = (Origin){FROM_DEFAULT, 0};
        set_default(draft, setting);
        return true;
    }
    *known = origin;
    value_clear(setting, draft->config);
    if (node->type == NODE_LIST)
        return apply_list(draft, setting, node);
    return (node->type == NODE_SCALAR && value_parse(setting, draft->config, node->text)) ||
           reject(draft, setting, node);
}

static bool apply_group(Draft *draft, const Node *name, const Node *group) {
    if (group->type != NODE_MAP && group->type != NODE_NULL)
        return draft_fail_at(draft, (Origin){FROM_FILE, name->line},
                             "%s: must be a group of `key: value` settings, indented below it", name->text);
    for (size_t i = 0; i < group->count; i += 2) {
        const Node *key = group->children[i];
        Label full_key = label_format("%s.%s", name->text, key->text);
        if (!apply_value(draft, full_key.text, group->children[i + 1], (Origin){FROM_FILE, key->line}))
            return false;
    }
    return true;
}

static bool apply_root(Draft *draft, const Node *root) {
    if (root->type != NODE_MAP)
        return draft_fail_at(draft, (Origin){FROM_FILE, root->line}, "the file must hold `key: value` settings");
    for (size_t i = 0; i < root->count; i += 2) {
        const Node *key = root->children[i], *value = root->children[i + 1];
        bool ok = setting_is_group(key->text)
                      ? apply_group(draft, key, value)
                      : apply_value(draft, label_format("%s", key->text).text, value, (Origin){FROM_FILE, key->line});
        if (!ok)
            return false;
    }
    return true;
}

/* Text that was pasted from a web page or a chat can hold what an editor does not show, or what is not YAML. */
static void add_pasting_hint(const Draft *draft, const char *text) {
    static const char *const CULPRITS[][2] = {
        {"\xC2\xA0", "a no-break space: type a plain one"},
        {"```", "a Markdown fence: remove it"},
    };
    for (size_t i = 0; i < COUNT_OF(CULPRITS); i++) {
        const char *found = strstr(text, CULPRITS[i][0]);
        size_t line = 1;
        for (const char *at = text; found && at < found; at++)
            line += *at == '\n';
        if (found)
            error_set(draft->error, "%s (line %zu has %s)", draft->error->text, line, CULPRITS[i][1]);
    }
}

static bool apply_text(Draft *draft, const Buffer *text) {
    Document document;
    Error problem;
    bool ok = document_parse(&document, buffer_text(text), text->length, &problem)
                  ? !document.root || apply_root(draft, document.root)
                  : draft_fail_at(draft, (Origin){FROM_FILE, document.error_line}, "%s", problem.text);
    if (!ok)
        add_pasting_hint(draft, buffer_text(text));
    document_free(&document);
    return ok;
}

static bool apply_file(Draft *draft, bool may_be_absent) {
    Buffer text = {0};
    bool ok = true;
    if (file_read(draft->path, FILE_SIZE_MAX, &text))
        ok = apply_text(draft, &text);
    else if (errno == EFBIG)
        ok = error_set(draft->error, "%s: too large: a settings file may have at most 1 MiB", draft->path);
    else if (errno != ENOENT || !may_be_absent)
        ok = error_set(draft->error, "cannot read %s: %s", draft->path, strerror(errno));
    buffer_free(&text);
    return ok;
}

/* Only lists are read as YAML: any other value stays exactly as it was typed. */
static bool apply_override(Draft *draft, char *key, char *text) {
    const Origin origin = {FROM_COMMAND_LINE, 0};
    const Setting *setting = setting_find(key);
    if (!setting || *text != '[' || (setting->type != SETTING_LIST && setting->type != SETTING_RULES))
        return apply_value(draft, key, &(Node){.type = NODE_SCALAR, .text = text}, origin);
    Document document;
    Error problem;
    bool ok = document_parse(&document, text, strlen(text), &problem)
                  ? apply_value(draft, key, document.root, origin)
                  : draft_fail_at(draft, origin, "%s: %s", key, problem.text);
    document_free(&document);
    return ok;
}

static bool apply_overrides(Draft *draft, const TextList *overrides) {
    bool ok = true;
    for (size_t i = 0; ok && i < overrides->count; i++) {
        char *text = xstrdup(overrides->items[i]);
        char *key = strsep(&text, "=");
        ok = text ? apply_override(draft, label_format("%s", key).text, text)
                  : error_set(draft->error, "--set %.100s: expected group.key=value", key);
        free(key);
    }
    return ok;
}

Config *config_load(const ConfigSource *source, Error *error) {
    Draft draft = {
        .config = config_retain(xcalloc(1, sizeof(Config))),
        .path = source->path ? source->path : CONFIG_DEFAULT_PATH,
        .origins = xcalloc(SETTINGS_COUNT, sizeof(Origin)),
        .error = error,
    };
    for (size_t i = 0; i < SETTINGS_COUNT; i++)
        set_default(&draft, &SETTINGS[i]);
    bool ok = apply_file(&draft, !source->path) && apply_overrides(&draft, &source->overrides) &&
              draft_settle(&draft) && (source->offline || draft_read_credentials(&draft));
    free(draft.origins);
    if (ok)
        return draft.config;
    config_release(draft.config);
    return NULL;
}

Config *config_retain(Config *config) {
    atomic_fetch_add(&config->references, 1);
    return config;
}

void config_release(Config *config) {
    if (!config || atomic_fetch_sub(&config->references, 1) > 1)
        return;
    for (size_t i = 0; i < SETTINGS_COUNT; i++)
        value_clear(&SETTINGS[i], config);
    free(config);
}
