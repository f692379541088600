/* One setting's value: from text, to text, and what it may be. */
#pragma once

#include "base/label.h"
#include "config/settings.h"

/* Stores `text` in the setting's field; a list gets one more item. False if it is not allowed. */
bool value_parse(const Setting *setting, Config *config, const char *text);
/* Frees the field and empties it. */
void value_clear(const Setting *setting, Config *config);
/* As YAML. */
void value_print(const Setting *setting, const Config *config, Buffer *out);
/* "0 or 10 to 99". */
Label value_allowed(const Setting *setting);

bool value_parse_bool(const char *text, bool *value);
/* A whole text as a decimal number, or NAN. */
double value_parse_number(const char *text);
