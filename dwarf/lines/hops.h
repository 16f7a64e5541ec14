/* Finds the paths between the anchors of a track, and how each moves through the source. */
#pragma once

#include "dwarf/lines/track.h"

/* Replaces the hops of @track. It may make more points anchors. False if there are too many. */
bool hops_find(struct track *track);
/* Says which way of each branch leads into which block of its test, where the clues tell. */
void hops_settle_branches(struct track *track);
/* The number of the first hop that starts at @point or a later one. */
guint hops_seek(const struct track *track, guint point);
