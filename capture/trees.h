/* Gathers the hits of a call graph into whole trees. They may come in any order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/reader.h"
#include "value/tree_place.h"

enum {
	/* Past this in all, the tree that holds most is handed on as far as it has come. */
	MAX_HELD_TREE_BYTES = 256 << 20
};

struct tree_node {
	struct tree_place place;
	size_t offset, size; /* Of what the caller gave for it, in the tree's `data`. */
};

struct tree {
	uint32_t id;
	GArray *nodes; /* struct tree_node. When it is handed on, in the order of their beginnings.
			*/
	GByteArray *data;
	bool has_root;
	bool is_rejected;  /* With its root. */
	uint32_t expected; /* With its root: how many nodes it should have. */
	unsigned waits;
};

typedef struct trees trees;
/* The tree is valid during the call. Unless it has all its nodes, no more were to be expected. */
typedef void (*tree_consumer)(void *context, const struct tree *whole);

trees *trees_new(tree_consumer consume, void *context);
void trees_free(trees *open);

/* Copies @data. @is_rejected counts only for a root. */
void trees_add(trees *open, struct tree_place place, struct bytes data, bool is_rejected);
/* After each round of hits: hands on the trees whose roots have waited long enough for the rest. */
void trees_end_round(trees *open);
/* Hands on all that are left, in the order in which they began. */
void trees_finish(trees *open);
bool trees_are_empty(const trees *open);

static inline const struct tree_node *tree_node(const struct tree *of, guint index)
{
	return &g_array_index(of->nodes, struct tree_node, index);
}

static inline struct bytes tree_node_data(const struct tree *of, guint index)
{
	return (struct bytes){ of->data->data + tree_node(of, index)->offset,
			       tree_node(of, index)->size };
}
