/* Stacks as one SVG picture that needs nothing else, with hover, zoom and search. */
#pragma once

#include "capture/replay.h"

enum {
	FLAME_GRAPH_PARTS = 20000 /* A frame narrower than one part in this many is left out. */
};

/* Reads all of @source, and appends the picture. Returns the number of samples in it. */
uint64_t flame_graph_draw(replay *source, GString *out);
