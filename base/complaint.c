#include "base/complaint.h"

#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/label.h"
#include "base/log.h"
#include "base/text.h"

static bool is_news(Complaint *complaint, const char *text) {
    uint64_t hash = text_hash(text);
    for (unsigned i = 0; i < complaint->said_count; i++)
        if (complaint->said[i] == hash)
            return false;
    if (complaint->said_count == COUNT_OF(complaint->said))
        return false;
    complaint->said[complaint->said_count++] = hash;
    return true;
}

void complaint_raise(Complaint *complaint, const char *format, ...) {
    enum { FIRST_REMINDER = 600, LONGEST_SILENCE = 86400 };
    double now = clock_steady();
    if (!complaint->said_count)
        *complaint = (Complaint){.since = now, .next_reminder = now + FIRST_REMINDER};
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    if (is_news(complaint, buffer_text(&text))) {
        log_warning("%s", buffer_text(&text));
    } else if (now >= complaint->next_reminder) {
        complaint->next_reminder = now + fmin(now - complaint->since, LONGEST_SILENCE);
        log_warning("%s (for %s now)", buffer_text(&text), label_duration(now - complaint->since).text);
    }
    buffer_free(&text);
}

void complaint_end(Complaint *complaint, const char *format, ...) {
    if (!complaint->said_count)
        return;
    Buffer text = {0};
    BUFFER_FORMAT_REST(&text, format);
    log_notice("%s (after %s)", buffer_text(&text), label_duration(clock_steady() - complaint->since).text);
    buffer_free(&text);
    *complaint = (Complaint){0};
}
