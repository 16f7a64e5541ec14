/*
 * Where a Rust function leaves a struct, a tuple or an enum. No document fixes that, so this works
 * out from the type what rustc has done since 1.61:
 *
 *   - What is one number, or two, comes back in a register for each.
 *   - Anything else of up to a word comes back in one register, laid out as in memory.
 *   - The rest is written to memory whose address is a hidden first argument.
 */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/sites/site.h"

void rust_place_result(debug_info *info, const struct site *site, struct type type,
		       struct location *location);
