/* Where functions are entered, so that each call is one hit. */
#pragma once

#include "dwarf/sites/site.h"

/* From the @instances of some functions. Pieces count only where a function has nothing else. */
GArray *entry_sites_find(debug_info *info, const GArray *instances);
/* Whether the function keeps its variables in one stack slot each, from start to end. */
bool function_looks_unoptimized(const struct die *function);
/*
 * Moves the entry of an unoptimized function to where its parameters have been stored. It stays if
 * a loop starts there; the calling convention then says where they are.
 */
void site_skip_prologue(debug_info *info, struct site *site);
/* Whether it lies where an unoptimized function has yet to store its parameters. */
bool site_is_in_prologue(debug_info *info, const struct site *site);
