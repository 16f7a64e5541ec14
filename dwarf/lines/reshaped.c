#include "dwarf/lines/reshaped.h"

#include "code/effects.h"

enum {
	MAX_UNROLLED = 1024 /* Instructions. No compiler repeats a body up to more. */
};

/* The innermost loop around @step, by the step of its test; or NO_STEP. */
static guint loop_around(const struct routes *routes, guint step)
{
	for (;;) {
		const struct step *own = &routes->steps[step];
		if (own->statement->kind != STATEMENT_JUNCTION &&
		    own->statement->loop != NO_STATEMENT)
			return routes_step_beside(routes, step, own->statement->loop);
		if (!own->level)
			return NO_STEP;
		step = routes->levels[own->level - 1].call;
	}
}

/* The same for a loop's test, which lies in its own loop. */
static guint outer_loop(const struct routes *routes, guint loop)
{
	const struct step *test = &routes->steps[loop];
	if (test->statement->outer_loop != NO_STATEMENT)
		return routes_step_beside(routes, loop, test->statement->outer_loop);
	return test->level ? loop_around(routes, routes->levels[test->level - 1].call) : NO_STEP;
}

static bool is_inside(const struct routes *routes, guint step, guint loop)
{
	guint around = step == NO_STEP ? NO_STEP : loop_around(routes, step);
	while (around != NO_STEP && around != loop)
		around = outer_loop(routes, around);
	return around == loop;
}

/* What the instructions of a loop's body show, in one loop of the code. */
struct census {
	guint kinds, repeated_kinds;
	guint effects, repeated_effects;
	bool has_packed, has_anchor;
};

/* The nodes of the loop that @edge closes. Empty if they are too many. */
static GArray *list_cycle(const struct flow *flow, const struct point *edge)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *nodes = g_array_new(FALSE, FALSE, sizeof(guint));
	g_hash_table_add(seen, GUINT_TO_POINTER(edge->node));
	g_array_append_val(nodes, edge->node);
	for (guint i = 0; i < nodes->len && nodes->len < MAX_UNROLLED; i++) {
		guint node = g_array_index(nodes, guint, i);
		struct nodes before = flow_predecessors(flow, node);
		for (guint k = 0; node != edge->next_node && k < before.count; k++)
			if (g_hash_table_add(seen, GUINT_TO_POINTER(before.items[k])))
				g_array_append_val(nodes, before.items[k]);
	}
	return g_array_set_size(nodes, nodes->len < MAX_UNROLLED ? nodes->len : 0);
}

static struct census take_census(const struct track *track, guint loop, const struct point *edge)
{
	const struct code_map *map = track->routes->map;
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct census census = { 0 };
	g_autoptr(GArray) nodes = list_cycle(map->flow, edge);
	for (guint i = 0; i < nodes->len; i++) {
		guint node = g_array_index(nodes, guint, i);
		const struct node_role *role = &track->roles[node];
		struct code code = graph_code(flow_graph(map->flow), node);
		struct instruction one;
		if (role->step == loop || map->nodes[node].row == G_MAXUINT ||
		    role->step == NO_STEP || loop_around(track->routes, role->step) != loop ||
		    track_instruction(track, node)->is_padding ||
		    track_instruction(track, node)->kind == INSTRUCTION_JUMP ||
		    !instruction_decode(&code, 0, &one, NULL))
			continue;
		census.has_packed |= track_instruction(track, node)->traits & TRAIT_PACKED;
		census.has_anchor |= role_is_anchor(role);
		const struct line_row *row = body_row(map->body, map->nodes[node].row);
		char *key = g_strdup_printf("%d %u %u %s", map->nodes[node].frame, row->line,
					    row->column,
					    role->effect == EFFECT_DECISION ? "" : one.mnemonic);
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
		g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
		census.kinds += count == 1;
		census.repeated_kinds += count == 2;
		census.effects += count == 1 && role->effect;
		census.repeated_effects += count == 2 && role->effect;
	}
	return census;
}

/* GCC repeats the markers of a body that it unrolls, so those still count its passes. */
static bool cycle_is_reshaped(const struct track *track, guint loop, const struct point *edge)
{
	struct census census = take_census(track, loop, edge);
	if (census.has_packed && !census.has_anchor)
		return true;
	if (track->routes->map->body->has_markers)
		return false;
	return census.repeated_effects * 4 >= census.effects * 3 &&
	       census.repeated_kinds * 2 > census.kinds;
}

static const struct point *find_back_edge(const struct track *track, const struct hop *hop)
{
	for (guint i = 0; hop->goes_back && i < hop->point_count; i++)
		if (track->points[track_hop_points(track, hop)[i]].goes_back)
			return &track->points[track_hop_points(track, hop)[i]];
	return NULL;
}

static bool has_repeated_marker(const struct track *track, guint step)
{
	guint count = 0;
	for (guint i = 0; i < track->point_count; i++)
		count += track->points[i].kind == POINT_MARKER && track->points[i].step == step;
	return count > 1;
}

/* Whether @hop goes round @loop, and not round a loop inside it. */
static bool closes(const struct track *track, const struct hop *hop, guint loop)
{
	const struct routes *routes = track->routes;
	guint from = track->points[hop->from].step, to = track->points[hop->to].step;
	if (!hop->goes_back || !is_inside(routes, from, loop) || !is_inside(routes, to, loop))
		return false;
	guint inner = loop_around(routes, from);
	while (inner != loop && !is_inside(routes, to, inner))
		inner = outer_loop(routes, inner);
	return inner == loop;
}

static bool is_reshaped(const struct track *track, guint loop, guint step)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	bool has_cycle = false;
	for (guint i = 0; i < track->hops->len; i++) {
		const struct hop *hop = track_hop(track, i);
		has_cycle |= hop->goes_back && track->routes->steps[loop].has_branch &&
			     is_inside(track->routes, track->points[hop->to].step, loop);
		if (hop->kind == HOP_STAYS || !closes(track, hop, loop))
			continue;
		const struct point *edge = find_back_edge(track, hop);
		has_cycle = true;
		if (edge && g_hash_table_add(seen, (void *)edge) &&
		    cycle_is_reshaped(track, loop, edge))
			return true;
	}
	const struct statement *test = track->routes->steps[loop].statement;
	return !has_cycle && !test->is_constant && !test->may_be_macro &&
	       !has_repeated_marker(track, step);
}

bool step_is_in_reshaped_loop(const struct track *track, guint step)
{
	for (guint i = 0; i < track->routes->level_count; i++)
		if (track->routes->levels[i].shape->is_guess)
			return false;
	for (guint loop = loop_around(track->routes, step); loop != NO_STEP;
	     loop = outer_loop(track->routes, loop))
		if (is_reshaped(track, loop, step))
			return true;
	return false;
}
