/* Chooses the fields of a table, and says for each site how it fills their slots. */
#pragma once

#include "probe/tables/table.h"

struct column_choice {
	/*
	 * The fields to deliver, by name or expression, each with one slot. A name that no site has
	 * is unavailable at every hit. NULL stands for all arguments, as a recording has them.
	 */
	const GPtrArray *names;
	const predicate *filter;	 /* As parsed; or NULL. The caller checks its types. */
	const GPtrArray *user_arguments; /* The names that a --bpf-filter reads; or NULL. */
	bool all_results;		 /* As in struct errno_clues. */
	bool describes_beginning; /* Of a pair: `comm`, `cpu` and stacks are those at its beginning.
				   */
};

/* Call it once @table has all its sites. */
bool hit_table_choose_columns(struct hit_table *table, const struct column_choice *choice,
			      GError **error);

/* Appends to @names all that a filter on @table could test. They are borrowed. */
void hit_table_list_names(const struct hit_table *table, GPtrArray *names);
/* Whether every hit has a value called @name, such as `comm`. */
bool column_is_builtin(const char *name);
