#include "dwarf/sites/links.h"

struct links links_new(const GArray *list, guint node_count, bool is_reversed)
{
	struct links links = { g_new0(guint, node_count + 2), g_new(guint, list->len + 1),
			       g_new(guint, list->len + 1) };
	const struct link *all = (const void *)list->data;
	for (guint i = 0; i < list->len; i++)
		links.firsts[(is_reversed ? all[i].to : all[i].from) + 2]++;
	for (guint node = 0; node < node_count; node++)
		links.firsts[node + 2] += links.firsts[node + 1];
	for (guint i = 0; i < list->len; i++) {
		guint slot = links.firsts[(is_reversed ? all[i].to : all[i].from) + 1]++;
		links.ends[slot] = is_reversed ? all[i].from : all[i].to;
		links.costs[slot] = all[i].cost;
	}
	return links;
}

void links_clear(struct links *links)
{
	g_free(links->firsts);
	g_free(links->ends);
	g_free(links->costs);
	*links = (struct links){ 0 };
}
