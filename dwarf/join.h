/* A statement without code may be marked at an instruction that other paths jump to. */
#pragma once

#include "dwarf/site.h"

/* Whether the debug info shows that a probe at @site would also fire for paths that bypass it. */
bool site_precedes_a_join(debug_info *info, const struct site *site);
