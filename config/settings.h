/* The one table of settings. It drives parsing, validation, `myflight config` and the reference page. */
#pragma once

#include "config/config.h"

typedef enum {
    SETTING_TEXT,
    SETTING_BOOL,
    SETTING_INTEGER,
    SETTING_DECIMAL,
    SETTING_SIZE,
    SETTING_CHOICE,
    SETTING_LIST,
    SETTING_RULES,
} SettingType;

typedef struct {
    const char *key;
    size_t offset; /* in Config */
    const char *fallback;
    const char *help;
    SettingType type;
    bool or_zero; /* 0 is allowed besides the range */
    bool secret, needs_restart;
    double min, max;
    const char *choices;       /* separated by `|` */
    const char *fallback_note; /* describes a default that is worked out while loading */
} Setting;

extern const Setting SETTINGS[];
extern const size_t SETTINGS_COUNT;

const Setting *setting_find(const char *key);
/* The full key or group name that an unknown key most probably meant. */
const char *setting_nearest(const char *key);
bool setting_is_group(const char *name);

static inline void *setting_field(const Setting *setting, Config *config) {
    return (char *)config + setting->offset;
}

static inline const void *setting_value(const Setting *setting, const Config *config) {
    return (const char *)config + setting->offset;
}
