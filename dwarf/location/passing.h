/* Whether a function follows the C calling convention, and where that puts its parameters. */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/sites/site.h"

/* As far as its language, name and compiler's options tell. */
bool passing_is_standard(debug_info *info, const struct site *site);
/* Where the convention has @parameter at the entry. Leaves @location alone if it is not one. */
void passing_locate(debug_info *info, const struct site *site, const struct die *parameter,
		    struct location *location);
