/* Points in time, as seconds since 1970, to and from text. Reads no clock. */
#pragma once

#include "base/label.h"

/* 2026-10-04T23:48:03.012Z */
Label timestamp_rfc3339(double time);
/* The UTC time in a strftime format. */
Label timestamp_format(double time, const char *format);

/* RFC 3339, with seconds, time and zone optional and a space allowed for the T. Local without a zone. NAN if bad. */
double timestamp_parse(const char *text);
/* Also `23:48` and `Sun 23:48`, which mean the last such time up to `now`; `10m ago`; and `now`. */
double timestamp_parse_typed(const char *text, double now);
