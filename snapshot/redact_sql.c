/* Masking in SQL, token by token. It is much of a large capture's time, so conditions ask the state before they search
 * a list of words. */
#include <ctype.h>
#include <string.h>

#include "snapshot/redact.h"
#include "snapshot/secrets.h"
#include "snapshot/sql.h"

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
           secrets_found(literal.text + 1, literal.text + literal.length);
}

static bool starts_account_clause(const Masker *masker, Token word) {
    if (secrets_is_identified(word.text, word.length)) {
        Lexer ahead = masker->lexer;
        Token next = sql_next_code(&ahead);
        return next.type == TOKEN_STRING || token_among(next, "by|with|via|as|using");
    }
    if (masker->position > 3)
        return false;
    if (token_among(word, "password"))
        return masker->position == 1 && token_among(masker->verb, "set");
    /* By position, not by the verb's spelling: a mistyped statement keeps its password too. */
    if (token_among(word, "user|usr"))
        return !token_among(masker->verb, "select|insert|replace|update|delete|with|call") &&
               !token_among(masker->previous, "select|from|into|update|join|table|tables|,|.|(|@");
    return masker->position == 0 && token_among(word, "grant");
}

static void note_word(Masker *masker, Token word) {
    if (masker->position == 0)
        masker->verb = word;
    masker->about_accounts |= starts_account_clause(masker, word);
    if (secrets_named_by(word.text, word.length)) {
        masker->value_is_secret = true;
        masker->rest_is_secret |= token_among(masker->verb, "insert|replace") && masker->depth > 0;
    } else if (masker->value_is_secret &&
               token_among(
                   word, "and|or|set|join|on|from|where|for|order|group|limit|is|values|value|expire|history|reuse")) {
        masker->value_is_secret = false;
    }
}

static void note_code(Masker *masker, Token token) {
    int sign = token.type == TOKEN_SIGN ? (unsigned char)*token.text : 0;
    if (token.type == TOKEN_WORD || token.type == TOKEN_NAME) {
        note_word(masker, token);
    } else if (sign == '(') {
        masker->depth++;
        if (!masker->secret_depth && (masker->value_is_secret || token_among(masker->previous, CIPHERS)))
            masker->secret_depth = masker->depth;
    } else if (sign == ')' || sign == ',' || sign == ';') {
        masker->depth -= sign == ')' && masker->depth > 0;
        masker->secret_depth *= masker->depth >= masker->secret_depth;
        masker->value_is_secret = false;
    }
    masker->previous = token;
    masker->position = sign == ';' ? 0 : masker->position + 1;
}

static bool is_unquoted_password(const Masker *masker, Token token) {
    if (!masker->about_accounts && !masker->value_is_secret)
        return false;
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
            secrets_mask(token.text, token.text + token.length, out);
        else
            buffer_append(out, token.text, token.length);
        if (token.type != TOKEN_SPACE && token.type != TOKEN_COMMENT)
            note_code(&masker, token);
    }
}
