/* What comes before a loop and has no code of its own is marked at the loop's first instruction. */
#pragma once

#include "dwarf/site.h"

/* Whether a probe at @site would seem to fire on each pass of a loop that it is not part of. */
bool site_precedes_its_loop(debug_info *info, const struct site *site);
