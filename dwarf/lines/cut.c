#include "dwarf/lines/cut.h"

struct cutter {
	const struct track *track;
	const struct cut_rules *rules;
	GPtrArray *hops; /* Those on which the line runs. */
	bool *is_banned; /* For each point: it lies on a hop that must not get another hit. */
	bool *is_chosen;
	GArray *chosen;
};

static void ban(const struct cutter *cutter, const struct hop *hop)
{
	for (guint i = 0; i < hop->point_count; i++)
		cutter->is_banned[track_hop_points(cutter->track, hop)[i]] = true;
}

static bool has_chosen(const struct cutter *cutter, const struct hop *hop)
{
	for (guint i = 0; i < hop->point_count; i++)
		if (cutter->is_chosen[track_hop_points(cutter->track, hop)[i]])
			return true;
	return false;
}

static void choose(const struct cutter *cutter, guint point)
{
	cutter->is_chosen[point] = true;
	g_array_append_val(cutter->chosen, point);
	for (guint i = 0; i < cutter->hops->len;) {
		if (has_chosen(cutter, cutter->hops->pdata[i]))
			ban(cutter, g_ptr_array_remove_index(cutter->hops, i));
		else
			i++;
	}
}

/* The first point of @hop that is free and passes @test, or NO_POINT. */
static guint find_free_point(const struct cutter *cutter, const struct hop *hop,
			     bool (*test)(guint point, void *data))
{
	for (guint i = 0; i < hop->point_count; i++) {
		guint point = track_hop_points(cutter->track, hop)[i];
		if (!cutter->is_banned[point] && test(point, cutter->rules->data) &&
		    cutter->rules->can_hold_probe(point, cutter->rules->data))
			return point;
	}
	return NO_POINT;
}

static void choose_all(const struct cutter *cutter, bool (*test)(guint point, void *data))
{
	for (guint i = 0; test && i < cutter->hops->len;) {
		guint point = find_free_point(cutter, cutter->hops->pdata[i], test);
		if (point == NO_POINT)
			i++;
		else
			choose(cutter, point);
	}
}

GArray *cut_find(const struct track *track, const enum passage *passages,
		 const struct cut_rules *rules)
{
	g_autoptr(GPtrArray) hops = g_ptr_array_new();
	g_autofree bool *is_banned = g_new0(bool, track->point_count);
	g_autofree bool *is_chosen = g_new0(bool, track->point_count);
	g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(guint));
	struct cutter cutter = { track, rules, hops, is_banned, is_chosen, chosen };
	for (guint i = 0; i < track->hops->len; i++) {
		if (passages[i] == PASSAGE_ALWAYS)
			g_ptr_array_add(hops, track_hop(track, i));
		else if (passages[i] == PASSAGE_NEVER)
			ban(&cutter, track_hop(track, i));
	}
	choose_all(&cutter, rules->is_preferred);
	choose_all(&cutter, rules->can_hold_probe);
	return hops->len ? NULL : g_steal_pointer(&chosen);
}
