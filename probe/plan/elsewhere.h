/* Tries an argument at a site without planning a probe: for -V, and to say where else it can be
 * read. */
#pragma once

#include "dwarf/sites/site.h"
#include "probe/plan/backend.h"
#include "probe/resolve/failure.h"
#include "probe/variables/visible.h"

/* Whether a probe at the site of @scope with just @argument would record something. */
bool argument_is_readable(const visible *scope, const struct probe_argument *argument,
			  failure *why);
/* The same for a temporary probe with BPF. */
bool argument_is_traceable(const visible *scope, const struct probe_argument *argument);
/* Adds to @error the lines of the function at which @chosen, or a definition, can read @argument.
 */
void hint_readable_lines(const struct backend *chosen, target *opened, const struct site *site,
			 const struct probe_argument *argument, GError **error);
