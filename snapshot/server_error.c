#include "snapshot/server_error.h"

#include <string.h>

#include "base/text.h"

void server_error_describe(Error *out, const char *message, unsigned code) {
    error_set(out, "%.700s (%u)", message, code);
}

unsigned server_error_code(const char *text) {
    const char *number = text_ends(text, ")") ? strrchr(text, '(') : NULL;
    return number ? (unsigned)text_id(number + 1) : 0;
}

bool server_error_is_clients(unsigned code) {
    return (code >= 2000 && code < 3000) || code >= 5000;
}

bool server_error_is_absence(unsigned code) {
    return code >= 2000 && code <= 2003;
}

/* MySQL makes an unknown user try a plugin picked at random, which may be one that it has not loaded. */
bool server_error_is_refusal(unsigned code) {
    enum { ACCESS_DENIED = 1045, HOST_NOT_ALLOWED = 1130, PLUGIN_NOT_LOADED = 1524, DENIED_BY_PLUGIN = 1698 };
    return code == ACCESS_DENIED || code == HOST_NOT_ALLOWED || code == PLUGIN_NOT_LOADED || code == DENIED_BY_PLUGIN;
}
