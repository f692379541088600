#include "ringbuf/name.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "config/rules.h"

#define TIME_FORMAT "%Y-%m-%dT%H-%M-%SZ"

static const char *const KIND_NAMES[] = {"statements", "routine", "followup", "incident"};

const char *ring_kind_name(FileKind kind) {
    return KIND_NAMES[kind];
}

NameText ring_name_folder(const RingName *name) {
    NameText folder;
    text_copy(folder.text, sizeof folder.text, timestamp_format((double)name->time, "%a").text);
    return folder;
}

NameText ring_name_file(const RingName *name) {
    NameText file;
    snprintf(file.text, sizeof file.text, "%.24s%.12s.%s%s%s.gz",
             timestamp_format((double)name->time, TIME_FORMAT).text,
             name->copy > 1 ? label_format("_%u", name->copy).text : "", KIND_NAMES[name->kind],
             name->trigger[0] ? "." : "", name->trigger);
    return file;
}

bool ring_name_parse(const char *file, RingName *name) {
    struct tm parts = {0};
    const char *rest = strptime(file, TIME_FORMAT, &parts);
    const char *kind = text_after(rest, ".");
    if (!kind || !text_ends(kind, ".gz"))
        return false;
    *name = (RingName){.time = timegm(&parts), .copy = *rest == '_' ? (unsigned)text_id(rest + 1) : 1};
    while (name->kind < KIND_INCIDENT && !text_starts(kind, KIND_NAMES[name->kind]))
        name->kind++;
    if (name->kind >= KIND_FOLLOWUP) {
        text_copy(name->trigger, sizeof name->trigger, text_after(kind, "."));
        name->trigger[strcspn(name->trigger, ".")] = '\0';
        if (!rules_is_trigger_name(name->trigger))
            return false;
    }
    return text_equal(ring_name_file(name).text, file);
}
