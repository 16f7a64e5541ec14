/* Where a function's result is. */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/sites/site.h"

/* The type of what the site's function returns, and where that is on its return. */
struct type result_locate(debug_info *info, const struct site *site, struct location *location);
