/* The places at which each call of a Go function is one hit. */
#pragma once

#include "dwarf/sites/instances.h"
#include "probe/resolve/target.h"

/* Moves the entry of a Go function past its stack check, which may start the function again. */
void go_skip_stack_check(const target *opened, struct site *site);
/* Whether the function at @address is one that the Go compiler wrote to pass calls on. */
bool go_is_wrapper(const target *opened, uint64_t address);
/* Removes the sites in a wrapper's own code. Those of a function inlined into it stay. */
void go_drop_wrappers(const target *opened, GArray *sites);
/*
 * Adds the entry of each wrapper that has the function of @query inlined, unless @sites has that
 * copy already. With @by_ending, the name may be the end of the function's; see go_name.h.
 */
void go_add_inlining_wrappers(const target *opened, const struct function_query *query,
			      bool by_ending, GArray *sites);
/* If @name is that of a wrapper, sets @error to say so and what to probe, and returns true. */
bool go_refuse_wrapper(target *opened, const char *name, GError **error);
