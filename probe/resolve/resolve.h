/* From a probe point to its sites. Adding, -D, -L and -V all go through here. */
#pragma once

#include "dwarf/sites/instances.h"
#include "probe/resolve/target.h"
#include "probe/spec/spec.h"

struct resolve_options {
	bool no_inlines;
	bool force;
	bool conditions; /* As in struct plan_options. */
	bool shared;
};

/* An array of struct site, never empty. For a return probe, they are the entries. */
GArray *resolve_point(target *opened, const struct probe_point *point,
		      const struct resolve_options *options, GError **error);

/* The entries of the functions that @query names, with or without DWARF. */
GArray *resolve_function(target *opened, const struct function_query *query, GError **error);
/* All that DWARF has of them, for their lines. */
GArray *resolve_instances(target *opened, const struct function_query *query, GError **error);
/* The sites of a line or a lazy pattern. */
GArray *resolve_lines(target *opened, const struct probe_point *point,
		      const struct resolve_options *options, GError **error);
/* Moves the entries among @sites that are inlined at a join; see dwarf/sites/inlined_entries.h. */
void resolve_inlined_entries(target *opened, const struct resolve_options *options, GArray *sites);
/* The line_sources of the file @typed. */
GPtrArray *resolve_file(target *opened, const char *typed, unsigned first, unsigned last,
			GError **error);

/* Fails without DWARF, saying that @what needs it and how to get it. */
bool resolve_need_debug(target *opened, const char *what, GError **error);
/* Adds the reason to @error if some of the DWARF could not be read. */
void resolve_hint_damage(const target *opened, GError **error);
/* The name to show for the site's function. NULL if it has none. */
char *site_function_name(const target *opened, const struct site *site);
