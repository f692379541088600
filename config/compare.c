/* What a reload changes. */
#include "base/text.h"
#include "config/value.h"

static bool setting_differs(const Setting *setting, const Config *a, const Config *b) {
    Buffer text_a = {0}, text_b = {0};
    value_print(setting, a, &text_a);
    value_print(setting, b, &text_b);
    bool differs = !text_equal(buffer_text(&text_a), buffer_text(&text_b));
    buffer_free(&text_a);
    buffer_free(&text_b);
    return differs;
}

bool config_differs(const Config *a, const Config *b, const char *prefix) {
    for (size_t i = 0; i < SETTINGS_COUNT; i++)
        if (text_starts(SETTINGS[i].key, prefix) && setting_differs(&SETTINGS[i], a, b))
            return true;
    return false;
}

static void copy_texts(const Setting *setting, Config *to, const Config *from) {
    value_clear(setting, to);
    if (setting->type == SETTING_TEXT) {
        value_parse(setting, to, text_or(*(char *const *)setting_value(setting, from), ""));
        return;
    }
    const TextList *list = setting_value(setting, from);
    for (size_t i = 0; i < list->count; i++)
        value_parse(setting, to, list->items[i]);
}

void config_keep_fixed(Config *fresh, const Config *running, Buffer *keys) {
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTINGS_COUNT; setting++) {
        if (setting->needs_restart && setting_differs(setting, fresh, running)) {
            copy_texts(setting, fresh, running);
            buffer_separate(keys, ", ");
            buffer_add(keys, setting->key);
        }
    }
}
