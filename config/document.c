#include "config/document.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/text.h"

enum { DEPTH_MAX = 16, NODES_MAX = 10000 };

typedef struct {
    Document *document;
    Node *open[DEPTH_MAX];
    size_t depth, weight;
    Error *error;
} Builder;

static bool check_key(const Builder *builder, const Node *map, const Node *key) {
    if (key->type != NODE_SCALAR)
        return error_set(builder->error, "a key must be a plain name");
    for (size_t i = 0; i < map->count; i += 2)
        if (text_equal(map->children[i]->text, key->text))
            return error_set(builder->error, "duplicate key %.100s: it is already given on line %zu", key->text,
                             map->children[i]->line);
    return true;
}

static bool attach(Builder *builder, const Node *node) {
    builder->weight += node->weight;
    if (builder->weight > NODES_MAX)
        return error_set(builder->error, "too many values: more than %d, with aliases expanded", NODES_MAX);
    if (builder->depth == 0) {
        if (builder->document->root && node->type != NODE_NULL)
            return error_set(builder->error, "a second YAML document: the settings must be in one");
        if (node->type != NODE_NULL)
            builder->document->root = node;
        return true;
    }
    for (size_t i = 0; i < builder->depth; i++)
        builder->open[i]->weight += node->weight;
    Node *parent = builder->open[builder->depth - 1];
    if (parent->type == NODE_MAP && parent->count % 2 == 0 && !check_key(builder, parent, node))
        return false;
    *ARRAY_ADD(parent->children, parent->count) = node;
    return true;
}

static Node *new_node(Builder *builder, NodeType type, const yaml_char_t *anchor) {
    Document *document = builder->document;
    Node *node = xcalloc(1, sizeof *node);
    *node = (Node){.type = type, .line = document->error_line, .weight = 1, .older = document->newest};
    node->anchor = xstrdup((const char *)anchor);
    return document->newest = node;
}

static bool add_scalar(Builder *builder, const yaml_event_t *event) {
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length)
        return error_set(builder->error, "a value contains a NUL character");
    if (event->data.scalar.tag && !text_starts((const char *)event->data.scalar.tag, "tag:yaml.org"))
        return error_set(builder->error, "a value that starts with ! must be put in quotes");
    bool null = event->data.scalar.plain_implicit && text_among(text, "|~|null");
    Node *node = new_node(builder, null ? NODE_NULL : NODE_SCALAR, event->data.scalar.anchor);
    node->text = xstrdup(text);
    return attach(builder, node);
}

static bool add_alias(Builder *builder, const char *anchor) {
    const Node *node = builder->document->newest;
    while (node && !text_equal(node->anchor, anchor))
        node = node->older;
    for (size_t i = 0; i < builder->depth; i++)
        if (builder->open[i] == node)
            return error_set(builder->error, "an alias refers to the value that contains it");
    return node ? attach(builder, node)
                : error_set(builder->error, "unknown alias: a value that starts with * must be put in quotes");
}

static bool open_collection(Builder *builder, NodeType type, const yaml_char_t *anchor) {
    if (builder->depth == DEPTH_MAX)
        return error_set(builder->error, "nested too deeply: more than %d levels", DEPTH_MAX);
    Node *node = new_node(builder, type, anchor);
    if (!attach(builder, node))
        return false;
    builder->open[builder->depth++] = node;
    return true;
}

static bool take_event(Builder *builder, const yaml_event_t *event) {
    builder->document->error_line = event->start_mark.line + 1;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder, NODE_LIST, event->data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder, NODE_MAP, event->data.mapping_start.anchor);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        builder->depth -= builder->depth > 0;
        return true;
    default:
        return true;
    }
}

static bool syntax_error(Builder *builder, const yaml_parser_t *parser, const char *text, size_t length) {
    size_t *line = &builder->document->error_line;
    *line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) {
        *line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < length; i++)
            *line += text[i] == '\n';
        return error_set(builder->error, "not UTF-8 text: %s", parser->problem);
    }
    bool has_tab = memmem(text, length, "\n\t", 2) != NULL;
    return error_set(builder->error, "not valid YAML: %s%s", text_or(parser->problem, "syntax error"),
                     has_tab ? " (indent with spaces, not tabs)" : "");
}

bool document_parse(Document *document, const char *text, size_t length, Error *error) {
    *document = (Document){0};
    Builder builder = {.document = document, .error = error};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        ok = yaml_parser_parse(&parser, &event) ? take_event(&builder, &event)
                                                : syntax_error(&builder, &parser, text, length);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return ok;
}

void document_free(Document *document) {
    while (document->newest) {
        Node *node = document->newest;
        document->newest = node->older;
        free(node->text);
        free(node->anchor);
        free(node->children);
        free(node);
    }
}
