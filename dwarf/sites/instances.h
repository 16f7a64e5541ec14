/* The code that a function name stands for: bodies, clones, split-off parts and inlined copies. */
#pragma once

#include "dwarf/sites/site.h"

struct function_query {
	const char *name;    /* As in the source, or a symbol. */
	const char *pattern; /* A glob, tried if no function has that very name; or NULL. */
	const char *file;    /* The last components of the declaring file's path; or NULL. */
	bool spares_inlined; /* A pattern's inlined copies need not be found, if it has other sites.
			      */
};

/* A SITE_ENTRY for each, sorted. Some are no entry of the function; see entry_sites_find(). */
GArray *instances_find(debug_info *info, const struct function_query *query);
/* Appends those of the function with the index's name @name that is declared at @declared. */
void instances_add_declared(debug_info *info, uint32_t name, struct source_position declared,
			    GArray *instances);
/* A function's name for people: with its scopes, and without parameters. NULL if it has none. */
char *function_display_name(const struct die *function);
