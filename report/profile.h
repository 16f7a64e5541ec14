/* Samples added up by their keys: the rows of `kp report`. */
#pragma once

#include "report/call_tree.h"
#include "report/sort_key.h"

struct profile_options {
	struct sort_order order;
	bool children;	   /* A sample also counts for each function on its stack. */
	bool keep_stacks;  /* For call graphs. */
	bool by_line;	   /* ... which tell a function's lines apart. */
	bool caller_first; /* ... and start from the outermost frame. */
	bool need_parent;  /* Leave out samples without one. */
	bool need_symbol;
};

/* The part of a row that one stack makes up. */
struct share {
	struct row *row;
	const struct call_node
		*stack; /* The innermost frame, in a tree that starts at the outermost. */
	const struct call_node *through; /* The row's own frame, if it is only a caller here. */
	struct weight weight;
	struct share *next;
};

struct row {
	struct weight self;
	uint64_t total; /* The period, with that of its callees if they count. */
	struct share *shares;
	uint32_t size;	/* Of the key. */
	uint32_t depth; /* Of its longest call graph. */
	uint64_t key[]; /* A packed_key. */
};

static inline const packed_key *row_key(const struct row *row)
{
	return (const packed_key *)row->key;
}

struct event_profile {
	const struct recorded_event *event;
	key_layout *layout;
	struct weight all; /* With the samples that were left out. */
	GPtrArray *rows;   /* The heaviest first. */
	GHashTable *by_key, *by_stack;
	GPtrArray *shares;
};

typedef struct profile {
	const struct profile_options *options;
	GPtrArray *events; /* struct event_profile for each of the recording's. */
	call_tree *stacks;
	GString *wanted;   /* A row that is being looked for. */
	GPtrArray *blocks; /* Hold the rows and shares. */
	char *block_next;
	size_t block_left;
} profile;

/* Reads all of @source. Both are borrowed. */
profile *profile_collect(replay *source, const struct profile_options *options);
void profile_free(profile *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile, profile_free)

/* The stacks of @row, merged in the chosen order and summed. */
call_tree *profile_call_graph(const profile *result, const struct row *row);
