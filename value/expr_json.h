/*
 * Trees as a JSON list of nodes, each of which names its operands by their place earlier in the
 * list. So a subtree that many use is written once. See docs/formats.md.
 */
#pragma once

#include "base/json.h"
#include "value/expr.h"

enum {
	/* Of a tree that is read. A part of a whole value is computed from many others. */
	MAX_STORED_EXPR_NODES = 1 << 14,
};

/* Appends to @list the nodes of @tree that are not among the @known yet, and returns its place. */
unsigned expr_to_json(const expr *tree, json_object *list, GHashTable *known);

/* The expr for each node of @list; NULL if one is malformed, too large, or not yet bound. */
GPtrArray *exprs_from_json(json_object *list);
