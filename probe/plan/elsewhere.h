/* Tries an argument at a site without planning a probe: for -V, and to say where else it can be
 * read. */
#pragma once

#include "dwarf/sites/site.h"
#include "probe/plan/plan.h"
#include "probe/resolve/failure.h"

/* Whether a probe at @site with just @argument would record something. */
bool argument_is_readable(target *opened, const struct site *site,
			  const struct probe_argument *argument, failure *why);
/* Adds to @error the lines of the site's function at which @argument can be read. */
void hint_readable_lines(target *opened, const struct site *site,
			 const struct probe_argument *argument, GError **error);
