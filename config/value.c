#include "config/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const struct {
    const char *name, *spellings;
    double bytes;
} SIZE_UNITS[] = {
    {"TB", "TB", 1e12},       {"GB", "GB", 1e9},        {"MB", "MB", 1e6},
    {"TiB", "TiB|T", 0x1p40}, {"GiB", "GiB|G", 0x1p30}, {"MiB", "MiB|M", 0x1p20},
    {"kB", "kB", 1e3},        {"KiB", "KiB|K", 0x1p10}, {"", "|B|bytes", 1},
};

bool value_parse_bool(const char *text, bool *value) {
    *value = text_among(text, "true|yes|on|y|1");
    return *value || text_among(text, "false|no|off|n|0");
}

double value_parse_number(const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    bool decimal = end != text && !end[strspn(end, " ")] && !text[strspn(text, "0123456789.+-eE ")];
    return decimal && isfinite(value) ? value : NAN;
}

static double parse_size(const char *text) {
    size_t digits = strspn(text, "0123456789. ");
    Label amount = label_format("%.*s", (int)digits, text);
    for (size_t i = 0; i < COUNT_OF(SIZE_UNITS); i++)
        if (text_among(text + digits, SIZE_UNITS[i].spellings))
            return round(value_parse_number(amount.text) * SIZE_UNITS[i].bytes);
    return value_parse_number(text);
}

static bool parse_in_range(const Setting *setting, void *field, const char *text) {
    double value = setting->type == SETTING_SIZE ? parse_size(text) : value_parse_number(text);
    if (!(value >= setting->min && value <= setting->max) && !(value == 0 && setting->or_zero))
        return false;
    if (setting->type == SETTING_DECIMAL) {
        *(double *)field = value;
        return true;
    }
    *(int64_t *)field = (int64_t)value;
    return value == floor(value);
}

/* The choice at `index`; empty beyond the last. */
static Label choice_at(const Setting *setting, unsigned index) {
    const char *choice = setting->choices;
    for (; index; index--)
        choice = text_or(text_after(choice, "|"), "");
    return label_format("%.*s", (int)strcspn(choice, "|"), choice);
}

/* MySQL spells VERIFY_CA what the settings spell verify-ca. */
static Label with_dashes(Label label) {
    for (char *c = strchr(label.text, '_'); c; c = strchr(c, '_'))
        *c = '-';
    return label;
}

static bool parse_choice(const Setting *setting, unsigned *field, const char *text) {
    Label typed = with_dashes(label_format("%s", text));
    for (unsigned i = 0; choice_at(setting, i).text[0]; i++) {
        if (text_equal_nocase(with_dashes(choice_at(setting, i)).text, typed.text)) {
            *field = i;
            return true;
        }
    }
    return false;
}

bool value_parse(const Setting *setting, Config *config, const char *text) {
    void *field = setting_field(setting, config);
    switch (setting->type) {
    case SETTING_TEXT:
        value_clear(setting, config);
        *(char **)field = *text ? xstrdup(text) : NULL;
        return *text || !setting->fallback;
    case SETTING_BOOL:
        return value_parse_bool(text, field);
    case SETTING_CHOICE:
        return parse_choice(setting, field, text);
    case SETTING_LIST:
        text_list_add(field, text);
        return *text;
    case SETTING_RULES:
        return false;
    default:
        return parse_in_range(setting, field, text);
    }
}

void value_clear(const Setting *setting, Config *config) {
    void *field = setting_field(setting, config);
    if (setting->type == SETTING_TEXT) {
        free(*(char **)field);
        *(char **)field = NULL;
    } else if (setting->type == SETTING_LIST) {
        text_list_free(field);
    } else if (setting->type == SETTING_RULES) {
        ((CustomRules *)field)->count = 0;
    }
}

static void print_text(const char *text, Buffer *out) {
    static const char LETTERS[] = "/ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    size_t plain = strspn(text, "/ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
    if (strspn(text, LETTERS) && !text[plain] && !text_among(text, "null|true|false|yes|no|on|off|y|n")) {
        buffer_add(out, text);
        return;
    }
    buffer_add_char(out, '"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool is_c1 = c[0] == 0xC2 && c[1] >= 0x80 && c[1] <= 0x9F;
        c += is_c1;
        if (is_c1 || *c < ' ' || *c == 0x7F)
            buffer_printf(out, "\\x%02X", *c);
        else
            buffer_printf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    buffer_add_char(out, '"');
}

static void print_size(int64_t bytes, Buffer *out) {
    size_t unit = 0;
    while (SIZE_UNITS[unit].bytes > 1 && (bytes == 0 || bytes % (int64_t)SIZE_UNITS[unit].bytes))
        unit++;
    buffer_printf(out, "%jd%s", (intmax_t)(bytes / (int64_t)SIZE_UNITS[unit].bytes), SIZE_UNITS[unit].name);
}

static void print_list(const TextList *list, Buffer *out) {
    buffer_add_char(out, '[');
    for (size_t i = 0; i < list->count; i++) {
        buffer_add(out, i ? ", " : "");
        print_text(list->items[i], out);
    }
    buffer_add_char(out, ']');
}

static void print_rules(const CustomRules *rules, Buffer *out) {
    buffer_add_char(out, '[');
    for (size_t i = 0; i < rules->count; i++) {
        const CustomRule *rule = &rules->items[i];
        bool above = !isnan(rule->above);
        buffer_printf(out, "%s{name: \"%s\", variable: %s, %s: %.15g, perSecond: %s}", i ? ", " : "", rule->name,
                      rule->variable, above ? "above" : "below", above ? rule->above : rule->below,
                      rule->per_second ? "true" : "false");
    }
    buffer_add_char(out, ']');
}

void value_print(const Setting *setting, const Config *config, Buffer *out) {
    const void *field = setting_value(setting, config);
    switch (setting->type) {
    case SETTING_TEXT:
        if (*(char *const *)field)
            print_text(*(char *const *)field, out);
        break;
    case SETTING_BOOL:
        buffer_add(out, *(const bool *)field ? "true" : "false");
        break;
    case SETTING_INTEGER:
        buffer_printf(out, "%jd", (intmax_t)(*(const int64_t *)field));
        break;
    case SETTING_DECIMAL:
        buffer_printf(out, "%.15g", *(const double *)field);
        break;
    case SETTING_SIZE:
        print_size(*(const int64_t *)field, out);
        break;
    case SETTING_CHOICE:
        buffer_add(out, choice_at(setting, *(const unsigned *)field).text);
        break;
    case SETTING_LIST:
        print_list(field, out);
        break;
    case SETTING_RULES:
        print_rules(field, out);
        break;
    }
}

static Label allowed_choices(const Setting *setting) {
    Label all = choice_at(setting, 0);
    for (unsigned i = 1; choice_at(setting, i).text[0]; i++)
        all = label_format("%s%s%s", all.text, choice_at(setting, i + 1).text[0] ? ", " : " or ",
                           choice_at(setting, i).text);
    return all;
}

Label value_allowed(const Setting *setting) {
    static const char *const PHRASES[] = {
        [SETTING_TEXT] = "text",
        [SETTING_BOOL] = "true or false",
        [SETTING_SIZE] = "a size such as 500MB, 2GiB or a number of bytes",
        [SETTING_LIST] = "a list of texts",
        [SETTING_RULES] = "a list of {name, variable, above or below, perSecond}",
    };
    if (setting->type == SETTING_CHOICE)
        return allowed_choices(setting);
    if (PHRASES[setting->type])
        return label_format("%s%s", PHRASES[setting->type], setting->min > 0 ? ", above 0" : "");
    if (setting->max == INT32_MAX)
        return label_format("a whole number, %.0f or more", setting->min);
    return label_format("%sa %snumber from %.0f to %.0f", setting->or_zero ? "0 (off) or " : "",
                        setting->type == SETTING_INTEGER ? "whole " : "", setting->min, setting->max);
}
