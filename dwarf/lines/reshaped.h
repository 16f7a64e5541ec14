/* Loops that the compiler has unrolled, vectorized or replaced, so that one pass stands for
 * several. */
#pragma once

#include "dwarf/lines/track.h"

/* Whether @step lies in such a loop, in its own function or in a caller. */
bool step_is_in_reshaped_loop(const struct track *track, guint step);
