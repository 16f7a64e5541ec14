/* Lays a function's code beside its source: makes the points of a track, and then its hops. */
#pragma once

#include "dwarf/lines/track.h"

/* NULL if @frame cannot be followed. Valid until @map is asked for another. */
struct track *track_of(struct code_map *map, const struct source_reader *reader, int frame);
