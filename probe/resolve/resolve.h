/* From a probe point to its sites. Adding, -D, -L and -V all go through here. */
#pragma once

#include "dwarf/sites/instances.h"
#include "probe/resolve/options.h"
#include "probe/resolve/target.h"
#include "probe/spec/spec.h"

/* An array of struct site, never empty. For a return probe, they are the entries. */
GArray *resolve_point(target *opened, const struct probe_point *point,
		      const struct resolve_options *options, GError **error);

/* The name to show for the site's function. NULL if it has none. */
char *site_function_name(const target *opened, const struct site *site);
