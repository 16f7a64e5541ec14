/* On which hops of a track a line runs. */
#pragma once

#include "dwarf/lines/line_fit.h"
#include "dwarf/lines/track.h"

enum passage {
	PASSAGE_NEVER,
	PASSAGE_ALWAYS,
	PASSAGE_MAYBE,	 /* The code does not show it, as where a branch has become a selection. */
	PASSAGE_ABORTED, /* The program ends on this hop, so it does not matter. */
};

/* Fills @passages, which has room for each hop. They mean something only with LINE_EXACT. */
enum line_fit passages_find(const struct track *track, struct line_steps line,
			    enum passage *passages);
