/* Stacks merged from one end. A node stands for the whole path to it. */
#pragma once

#include "report/weight.h"
#include "symbols/binary.h"

struct call_node {
	struct call_node *parent;	 /* NULL for the root. */
	const struct function *function; /* May be NULL, as may the label. */
	const char *label;		 /* Compared as a pointer. */
	struct call_node *child, *sibling;
	struct call_node *recent; /* The child last asked for. */
	struct weight own;	  /* Of the paths that end here. */
	struct weight total;	  /* With all below; set by call_tree_sum(). */
	unsigned depth;
};

typedef struct call_tree {
	struct call_node root;
	GHashTable *nodes;
} call_tree;

call_tree *call_tree_new(void);
void call_tree_free(call_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(call_tree, call_tree_free)

/* Adds it if it is new. */
struct call_node *call_tree_child(call_tree *tree, struct call_node *parent,
				  const struct function *function, const char *label);
void call_tree_sum(call_tree *tree);
/* The children of @node, by name or else the heaviest first. */
GPtrArray *call_node_children(const struct call_node *node, bool by_name);
/* Its function's name, or else its label. */
const char *call_node_name(const struct call_node *node);
