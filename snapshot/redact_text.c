#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "snapshot/redact.h"
#include "snapshot/sql.h"

#define MASK "<secret>"
#define CIPHERS "aes_encrypt|aes_decrypt|des_encrypt|des_decrypt|encode|decode|encrypt|kdf|password|old_password"

static bool span_has(const char *text, size_t length, const char *part) {
    size_t size = strlen(part);
    for (size_t i = 0; i + size <= length; i++)
        if ((text[i] | 0x20) == (part[0] | 0x20) && strncasecmp(text + i, part, size) == 0)
            return true;
    return false;
}

static bool names_a_secret(const char *word, size_t length) {
    bool secret = span_has(word, length, "secret") && !span_has(word, length, "secretar");
    return secret || span_has(word, length, "passw") || span_has(word, length, "pwd") ||
           span_has(word, length, "sst_auth") || text_span_among(word, length, "pass|passphrase");
}

/* IDENTIFIED, however it was mistyped, but not `identifier` or `identity_id`. */
static bool is_identified(const char *word, size_t length) {
    return length >= 8 && length <= 12 && (*word | 0x20) == 'i' && (word[length - 1] | 0x20) == 'd' &&
           !memchr(word, '_', length) && text_distance(label_format("%.*s", (int)length, word).text, "identified") <= 2;
}

/* ---- Prose ---- */

static const char *last_quote(const char *from, const char *end) {
    const char *single = memrchr(from, '\'', (size_t)(end - from)), *twin = memrchr(from, '"', (size_t)(end - from));
    return !twin || (single && single > twin) ? single : twin;
}

typedef struct {
    const char *start, *end;
} Span;

/* Quotes cannot be paired in prose, so all from the first to the last is taken, and what a cut left after it. */
static Span quoted_rest(const char *from, const char *end) {
    while (from < end && *from != '\'' && *from != '"')
        from++;
    if (from == end)
        return (Span){0};
    const char *last = last_quote(from, end);
    bool opens = last == from || strchr(" (=,\\", last[-1]) || (last + 1 < end && !strchr(" ,.;:)\n", last[1]));
    return (Span){from + 1, opens ? end : last};
}

static const char *skip_blanks(const char *from, const char *end) {
    while (from < end && (isspace((unsigned char)*from) || *from == '`'))
        from++;
    return from;
}

static Span bare_value(const char *from, const char *end, const char *stops) {
    from = skip_blanks(from, end);
    if (from < end && (*from == '\'' || *from == '"'))
        return quoted_rest(from, end);
    const char *to = from;
    while (to < end && !strchr(stops, *to))
        to++;
    return to > from ? (Span){from, to} : (Span){0};
}

/* In scheme://user:password@host, given what follows the scheme. */
static Span url_password(const char *from, const char *end) {
    Span address = bare_value(from + 3, end, " \t\n");
    const char *at = address.start ? memrchr(address.start, '@', (size_t)(address.end - address.start)) : NULL;
    const char *colon = at ? memchr(address.start, ':', (size_t)(at - address.start)) : NULL;
    return colon ? (Span){colon + 1, at} : (Span){0};
}

static Span secret_after(const char *word, const char *rest, const char *end) {
    static const char GENERATED[] = " is generated for ";
    size_t length = (size_t)(rest - word), left = (size_t)(end - rest);
    if (left > 3 && memcmp(rest, "://", 3) == 0)
        return url_password(rest, end);
    const char *next = skip_blanks(rest, end);
    bool called = next < end && *next == '(' && text_span_among(word, length, CIPHERS);
    /* A syntax error quotes the statement from the mistake on, without the words that would mark a password. */
    bool fragment = text_span_among(word, length, "use") && left > strlen(" near '") && text_starts(rest, " near '");
    if (called || fragment || is_identified(word, length))
        return quoted_rest(rest, end);
    if (!names_a_secret(word, length))
        return (Span){0};
    const char *colon = left > strlen(GENERATED) && text_starts(rest, GENERATED) ? memmem(rest, left, ": ", 2) : NULL;
    if (colon)
        return bare_value(colon + 1, end, "\n");
    if (next < end && *next == '=')
        return bare_value(next + 1, end, " \t\n");
    /* A quote right after the word ends a name, as in: column 'password' cannot be null. */
    bool statement = next < end && next > rest &&
                     (strchr("'\",)", *next) ||
                      (end - next > 3 && strncasecmp(next, "for", 3) == 0 && isspace((unsigned char)next[3])));
    bool column_list = next < end && strchr(",)", *next) && span_has(next, (size_t)(end - next), "value");
    return statement || column_list ? quoted_rest(next, end) : (Span){0};
}

static Span next_secret(const char *text, const char *end) {
    while (text < end) {
        const char *word = text;
        while (text < end && (isalnum((unsigned char)*text) || *text == '_'))
            text++;
        Span secret = text - word >= 2 ? secret_after(word, text, end) : (Span){0};
        if (secret.start)
            return secret;
        text += text == word;
    }
    return (Span){0};
}

static void mask_secrets(const char *text, const char *end, Buffer *out) {
    for (Span secret = next_secret(text, end); secret.start; secret = next_secret(text, end)) {
        buffer_append(out, text, (size_t)(secret.start - text));
        buffer_add(out, MASK);
        text = secret.end;
    }
    buffer_append(out, text, (size_t)(end - text));
}

void redact_prose(const char *text, size_t length, Redaction mode, Buffer *out) {
    const char *end = text + length, *from = text;
    Span values = {0};
    /* The apostrophe of "Can't" opens nothing. */
    while (mode == REDACT_LITERALS && (values = quoted_rest(from, end)).start && values.start - text >= 2 &&
           values.start[-2] == 'n' && values.start < end && *values.start == 't')
        from = values.start;
    /* A quoted statement that was cut short can have numbers after its last quote. */
    if (values.start && end - values.end > 1 && !text_starts(values.end, "', Gtid ") &&
        span_has(text, length, "Query: '"))
        values.end = end;
    mask_secrets(text, values.start ? values.start : end, out);
    if (values.start) {
        buffer_add_char(out, '?');
        mask_secrets(values.end, end, out);
    }
}

/* ---- SQL ---- */

typedef struct {
    Lexer lexer;
    Token verb, previous;
    size_t position;     /* in tokens of code */
    int depth;           /* of parentheses */
    int secret_depth;    /* literals are secret while `depth` is at least this; 0 when not in such a call */
    bool about_accounts; /* every string but an account's name is secret */
    bool rest_is_secret;
    bool value_is_secret; /* a secret's name has been seen, and its value has not */
} Masker;

static bool names_an_account(const Masker *masker) {
    Lexer ahead = masker->lexer;
    return token_among(masker->previous, "@|user|for|to|from|exists|with|via") ||
           token_among(sql_next_code(&ahead), "@");
}

static bool is_secret(const Masker *masker, Token literal) {
    if (masker->secret_depth || masker->value_is_secret)
        return true;
    if (literal.type == TOKEN_NUMBER)
        return masker->about_accounts && token_among(masker->previous, "by|as");
    /* A string can itself be SQL, for PREPARE, or a connection string. */
    return masker->rest_is_secret || (masker->about_accounts && !names_an_account(masker)) ||
           next_secret(literal.text + 1, literal.text + literal.length).start;
}

static bool starts_account_clause(const Masker *masker, Token word) {
    if (is_identified(word.text, word.length)) {
        Lexer ahead = masker->lexer;
        Token next = sql_next_code(&ahead);
        return next.type == TOKEN_STRING || token_among(next, "by|with|via|as|using");
    }
    if (token_among(word, "password"))
        return masker->position == 1 && token_among(masker->verb, "set");
    /* By position, not by the verb's spelling: a mistyped statement keeps its password too. */
    if (token_among(word, "user|usr"))
        return masker->position <= 3 && !token_among(masker->verb, "select|insert|replace|update|delete|with|call") &&
               !token_among(masker->previous, "select|from|into|update|join|table|tables|,|.|(|@");
    return masker->position == 0 && token_among(word, "grant");
}

static void note_word(Masker *masker, Token word) {
    if (masker->position == 0)
        masker->verb = word;
    masker->about_accounts |= starts_account_clause(masker, word);
    if (names_a_secret(word.text, word.length)) {
        masker->value_is_secret = true;
        masker->rest_is_secret |= token_among(masker->verb, "insert|replace") && masker->depth > 0;
    } else if (token_among(
                   word, "and|or|set|join|on|from|where|for|order|group|limit|is|values|value|expire|history|reuse")) {
        masker->value_is_secret = false;
    }
}

static void note_code(Masker *masker, Token token) {
    if (token.type == TOKEN_WORD || token.type == TOKEN_NAME) {
        note_word(masker, token);
    } else if (token_among(token, "(")) {
        masker->depth++;
        if (!masker->secret_depth && (masker->value_is_secret || token_among(masker->previous, CIPHERS)))
            masker->secret_depth = masker->depth;
    } else if (token_among(token, ")|,|;")) {
        masker->depth -= *token.text == ')' && masker->depth > 0;
        masker->secret_depth *= masker->depth >= masker->secret_depth;
        masker->value_is_secret = false;
    }
    masker->previous = token;
    masker->position = token_among(token, ";") ? 0 : masker->position + 1;
}

static bool is_unquoted_password(const Masker *masker, Token token) {
    if (token.type == TOKEN_SPACE || token.type == TOKEN_COMMENT || token.type == TOKEN_STRING ||
        token_among(token, "password|old_password|random|?|<"))
        return false;
    bool takes_no_columns = masker->about_accounts || token_among(masker->verb, "change|start");
    return (masker->about_accounts && token_among(masker->previous, "by")) ||
           (takes_no_columns && masker->value_is_secret && token_among(masker->previous, "="));
}

/* With a quote missing or one too many, a password goes on beyond its token. */
static void skip_rest_of_secret(Lexer *lexer, Token token) {
    if (token.type != TOKEN_STRING) {
        while (lexer->at < lexer->end && !isspace((unsigned char)*lexer->at))
            lexer->at++;
    } else if (lexer->at < lexer->end && !isspace((unsigned char)*lexer->at) && !strchr(",);", *lexer->at) &&
               !(lexer->in_versioned_comment && *lexer->at == '*')) {
        lexer->at = lexer->end;
    }
}

void redact_sql(const char *sql, size_t length, Redaction mode, Buffer *out) {
    Masker masker = {.lexer = {.at = sql, .end = sql + length}};
    for (Token token = sql_next(&masker.lexer); token.type; token = sql_next(&masker.lexer)) {
        bool literal = token.type == TOKEN_STRING || token.type == TOKEN_NUMBER;
        bool unquoted = is_unquoted_password(&masker, token);
        bool secret = unquoted || (literal && is_secret(&masker, token));
        if (unquoted || (secret && token.type == TOKEN_STRING))
            skip_rest_of_secret(&masker.lexer, token);
        if (literal && mode == REDACT_LITERALS)
            buffer_add_char(out, '?');
        else if (secret)
            buffer_add(out, "'" MASK "'");
        else if (token.type == TOKEN_COMMENT)
            mask_secrets(token.text, token.text + token.length, out);
        else
            buffer_append(out, token.text, token.length);
        if (token.type != TOKEN_SPACE && token.type != TOKEN_COMMENT)
            note_code(&masker, token);
    }
}
