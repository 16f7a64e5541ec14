#include "dwarf/sites/site.h"

#include "dwarf/sites/body.h"

GArray *site_array_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct site));
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left;
	const struct site *b = right;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (a->moved_to != b->moved_to)
		return a->moved_to < b->moved_to ? -1 : 1;
	if (a->condition.test != b->condition.test)
		return a->condition.test < b->condition.test ? -1 : 1;
	if (a->view != b->view)
		return a->view < b->view ? -1 : 1;
	return (a->frame.offset > b->frame.offset) - (a->frame.offset < b->frame.offset);
}

void site_array_sort(GArray *sites)
{
	g_array_sort(sites, compare_sites);
	struct site *all = (void *)sites->data;
	guint kept = 0;
	for (guint i = 0; i < sites->len; i++)
		if (!kept || compare_sites(&all[kept - 1], &all[i]))
			all[kept++] = all[i];
	g_array_set_size(sites, kept);
}

bool site_at_entry(debug_info *info, const struct die *function, const struct die *frame,
		   struct site *site)
{
	*site = (struct site){ SITE_ENTRY, .function = *function, .frame = *frame };
	if (!die_entry(frame, &site->address, &site->view))
		return false;
	site->position = die_declared_at(frame);
	return site_is_inlined(site) || function_entry(info, frame, &site->address);
}

struct site site_at_address(debug_info *info, uint64_t address)
{
	struct site site = { SITE_INSTRUCTION, address, VIEW_LAST };
	struct site entry;
	if (!info || !debug_info_function_at(info, address, &site.function))
		return site;
	if (site_at_entry(info, &site.function, &site.function, &entry) && entry.address == address)
		return entry;
	const struct body *body = debug_info_body(info, &site.function);
	site.frame = body_frame(body, body_frame_at(body, address))->die;
	site.position = debug_info_position(info, address);
	return site;
}

GArray *site_frames(const struct site *site)
{
	GArray *path = site->frame.unit ? die_path(&site->function, site->frame.offset) : NULL;
	for (guint i = path ? path->len : 0; i-- > 1;)
		if (die_tag(&g_array_index(path, struct die, i)) != DW_TAG_inlined_subroutine)
			g_array_remove_index(path, i);
	return path;
}
