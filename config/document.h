/* A YAML or JSON text as a small tree with line numbers, within limits that no settings file comes near. */
#pragma once

#include "base/error.h"

typedef enum { NODE_NULL, NODE_SCALAR, NODE_LIST, NODE_MAP } NodeType;

typedef struct Node {
    NodeType type;
    size_t line;
    char *text;
    const struct Node **children; /* of a map: key, value, key, value; keys are distinct scalars */
    size_t count;
    size_t weight; /* nodes in this subtree once its aliases are expanded */
    char *anchor;
    struct Node *older; /* the chain of all nodes, which owns them */
} Node;

typedef struct {
    const Node *root; /* NULL for an empty text */
    Node *newest;
    size_t error_line;
} Document;

/* On failure `error_line` says where. Free the document either way. */
bool document_parse(Document *document, const char *text, size_t length, Error *error);
void document_free(Document *document);
