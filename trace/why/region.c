#include "trace/why/region.h"

bool region_passes(const region *area, guint op)
{
	const struct op *one = routine_op(area->code, op);
	return !area->seen || one->kind != OP_CALL || !one->is_traced;
}

bool region_leaves_at(const region *area, guint op)
{
	const struct op *one = routine_op(area->code, op);
	if (area->goes_on)
		return one->exit == EXIT_TAIL_CALL;
	return one->exit && (!area->seen || !one->is_traced);
}

static bool *mark_reachable(const region *area, guint after)
{
	bool *is_reached = g_new0(bool, area->code->ops->len);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	if (after == NO_NODE)
		g_array_append_val(pending, area->code->entry);
	else
		g_array_append_vals(pending, routine_op(area->code, after)->next->data,
				    routine_op(area->code, after)->next->len);
	for (guint i = 0; i < pending->len; i++) {
		guint at = op_link(pending, i);
		const GArray *next = routine_op(area->code, at)->next;
		if (!is_reached[at] && region_passes(area, at))
			g_array_append_vals(pending, next->data, next->len);
		is_reached[at] = true;
	}
	return is_reached;
}

/* From the call @after, or the entry, to the call @end, or an exit. NULL if nothing leads there. */
static bool *mark_live(const region *area, guint after, guint end)
{
	g_autofree bool *is_reached = mark_reachable(area, after);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	bool *is_live = g_new0(bool, area->code->ops->len);
	for (guint i = 0; i < area->code->ops->len; i++) {
		is_live[i] =
			is_reached[i] && (end == NO_NODE ? region_leaves_at(area, i) : i == end);
		if (is_live[i])
			g_array_append_val(pending, i);
	}
	for (guint i = 0; i < pending->len; i++) {
		const GArray *previous = routine_op(area->code, op_link(pending, i))->previous;
		for (guint k = 0; k < previous->len; k++) {
			guint at = op_link(previous, k);
			if (is_live[at] || !is_reached[at] || !region_passes(area, at))
				continue;
			is_live[at] = true;
			g_array_append_val(pending, at);
		}
	}
	if (!pending->len)
		g_clear_pointer(&is_live, g_free);
	return is_live;
}

static void clear_stretch(void *data)
{
	g_free(((struct stretch *)data)->is_live);
}

static bool add_stretch(region *area, struct stretch added)
{
	guint count = area->stretches->len;
	added.is_live =
		mark_live(area, count ? region_stretch(area, count - 1)->end : NO_NODE, added.end);
	g_array_append_val(area->stretches, added);
	return added.is_live && count < MAX_STRETCHES;
}

/* NO_NODE for what a function has called that the tracer does not show, such as a fault's handler.
 */
static guint find_call(atlas *map, const region *area, const struct sighting *callee)
{
	if (atlas_name(map, callee->return_address - 1) != area->seen->name)
		return NO_NODE;
	struct address place = atlas_locate(map, callee->return_address - 1);
	guint op =
		place.opened == area->code->opened ? routine_find(area->code, place.at) : NO_NODE;
	return op != NO_NODE && routine_op(area->code, op)->kind == OP_CALL ? op : NO_NODE;
}

region *region_new(atlas *map, struct routine *code, const struct sighting *seen, bool goes_on)
{
	g_autoptr(region) area = g_new(region, 1);
	*area = (region){ code, seen, goes_on, g_array_new(FALSE, FALSE, sizeof(struct stretch)) };
	g_array_set_clear_func(area->stretches, clear_stretch);
	for (guint first = 0, count; seen && first < seen->calls->len; first += count) {
		count = sighting_group_size(seen, first);
		guint op = find_call(map, area, sighting_call(seen, first));
		if (op != NO_NODE && !add_stretch(area, (struct stretch){ op, first, count }))
			return NULL;
	}
	return add_stretch(area, (struct stretch){ NO_NODE }) ? g_steal_pointer(&area) : NULL;
}

void region_free(region *area)
{
	if (!area)
		return;
	g_array_unref(area->stretches);
	g_free(area);
}

static bool want_live(const region *area, atlas *map, const bool *is_live)
{
	bool is_new = false;
	for (guint i = 0; is_live && i < area->code->ops->len; i++)
		if (is_live[i] && routine_needs_probe(area->code, i))
			is_new |= atlas_want(map, area->code, i);
	return is_new;
}

bool region_want(const region *area, atlas *map)
{
	bool is_new = atlas_want(map, area->code, area->code->first_probe);
	for (guint i = 0; i < area->stretches->len; i++) {
		const struct stretch *part = region_stretch(area, i);
		g_autofree bool *loop =
			part->count > 1 ? mark_live(area, part->end, part->end) : NULL;
		is_new |= want_live(area, map, part->is_live);
		is_new |= want_live(area, map, loop);
	}
	return is_new;
}
