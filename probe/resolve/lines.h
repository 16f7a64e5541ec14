/* From a line of source to its sites. */
#pragma once

#include "probe/resolve/options.h"
#include "probe/resolve/target.h"
#include "probe/spec/spec.h"

/* The sites of a line or a lazy pattern. */
GArray *resolve_lines(target *opened, const struct probe_point *point,
		      const struct resolve_options *options, GError **error);
/* Moves the entries among @sites that are inlined at a join; see dwarf/sites/inlined_entries.h. */
void resolve_inlined_entries(target *opened, const struct resolve_options *options, GArray *sites);
/* The line_sources of the file @typed. */
GPtrArray *resolve_file(target *opened, const char *typed, unsigned first, unsigned last,
			GError **error);
