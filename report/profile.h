/* Samples added up by their keys: the rows of `kp report`. */
#pragma once

#include "report/call_tree.h"
#include "report/row_index.h"
#include "report/spill.h"
#include "report/stack_memo.h"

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

struct event_profile {
	const struct recorded_event *event;
	key_layout *layout;
	struct weight all; /* With the samples that were left out. */
	GPtrArray *rows;   /* The heaviest first. Read them with a row_cursor. */
	row_run *lightest; /* The rows after those, which all weigh the same; or NULL. */
	row_spill *spill;  /* NULL unless the rows can be spilled. */
	bool is_full;	   /* It is time to spill them. */
	struct row_index by_key;
	GHashTable *by_stack;
	GPtrArray *shares;
	GPtrArray *blocks; /* Hold the rows and shares. */
	char *block_next;
	size_t block_left;
};

typedef struct profile {
	const struct profile_options *options;
	GPtrArray *events; /* struct event_profile for each of the recording's. */
	call_tree *stacks;
	GString *wanted; /* A row that is being looked for. */
	stack_memo *recent_stacks;
} profile;

/* Reads all of @source. Both are borrowed. */
profile *profile_collect(replay *source, const struct profile_options *options);
void profile_free(profile *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile, profile_free)

/* Goes through the rows of an event, the heaviest first, as far as they reach a percentage. */
typedef struct row_cursor {
	const struct event_profile *part;
	double least_percent;
	guint index;
	row_reader *lightest;
} row_cursor;

row_cursor row_cursor_start(const struct event_profile *part, double least_percent);
/* NULL at the end. The row is valid until the next call. */
const struct row *row_cursor_next(row_cursor *cursor);
void row_cursor_clear(row_cursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_cursor, row_cursor_clear)

/* The stacks of @row, merged in the chosen order and summed. */
call_tree *profile_call_graph(const profile *result, const struct row *row);
