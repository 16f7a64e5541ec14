/* Where the variables and results of a Go function are. */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/sites/site.h"

/* Whether @variable is a parameter, result or local of a Go function. */
bool go_is_local(const struct site *site, const struct die *variable);
void go_locate_variable(debug_info *info, const struct site *site, const struct die *variable,
			struct location *location);
/*
 * The type of @result, or if that is NULL of the function's first result, and where it is at a
 * return instruction.
 */
struct type go_locate_result(debug_info *info, const struct die *function, const struct die *result,
			     struct location *location);
