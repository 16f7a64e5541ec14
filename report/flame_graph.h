/* Stacks as one SVG picture that needs nothing else, with hover, zoom and search. */
#pragma once

#include "capture/replay.h"

/* Reads all of @source, and appends the picture. Returns the number of samples in it. */
uint64_t flame_graph_draw(replay *source, GString *out);
