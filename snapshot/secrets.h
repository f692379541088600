/* How a secret is recognised in any text. For the redact_*.c files alone. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define MASK "<secret>"
#define CIPHERS "aes_encrypt|aes_decrypt|des_encrypt|des_decrypt|encode|decode|encrypt|kdf|password|old_password"

/* Whether the word is the name of something secret, such as a password. */
bool secrets_named_by(const char *word, size_t length);
/* IDENTIFIED, however it was mistyped, but not `identifier` or `identity_id`. */
bool secrets_is_identified(const char *word, size_t length);
bool secrets_found(const char *text, const char *end);
/* Appends the text with each secret masked. */
void secrets_mask(const char *text, const char *end, Buffer *out);
