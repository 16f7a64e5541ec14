#include "dwarf/lines/track.h"

#include "code/effects.h"

bool track_comes_to_select(const struct track *track, guint node)
{
	for (; !(track_instruction(track, node)->traits & TRAIT_SELECT); node++) {
		struct nodes next = flow_successors(track->routes->map->flow, node);
		if (next.count != 1 || next.items[0] != node + 1 ||
		    track->roles[node].effect > EFFECT_STORE)
			return false;
	}
	return true;
}

void track_free(struct track *track)
{
	if (!track)
		return;
	routes_free(track->routes);
	g_free(track->roles);
	g_free(track->points);
	links_clear(&track->links);
	g_array_unref(track->clues);
	g_array_unref(track->hops);
	g_array_unref(track->hop_points);
	g_free(track);
}
