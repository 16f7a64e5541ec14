#include "dwarf/lines/track_build.h"

#include "code/effects.h"
#include "dwarf/lines/hops.h"
#include "dwarf/sites/site.h"

enum {
	MAX_LEADING_STRAYS = 3,
	MAX_STRAYS = 64, /* In one tail that the compiler has merged. */
};

struct builder {
	struct track *track;
	const struct code_map *map;
	const graph *code;
	GArray *points;
	guint *firsts;	    /* For each node, its first point. */
	bool may_be_chosen; /* The markers at hand follow a test that has no branch so far. */
};

static guint add_point(struct builder *builder, struct point point)
{
	g_array_append_val(builder->points, point);
	return builder->points->len - 1;
}

static bool is_part(const struct code_map *map, uint64_t address)
{
	const char *symbol = symbol_starting_at(debug_info_symbols(map->info), address);
	return symbol && strstr(symbol, ".part.") &&
	       !symbol_is_fragment(debug_info_symbols(map->info), symbol);
}

/* GCC may split a function in two, and call the second part from the middle of the first. */
static bool calls_own_part(const struct builder *builder, guint node)
{
	const struct code_map *map = builder->map;
	const struct graph_node *call = graph_node(builder->code, node);
	struct die callee;
	if (!call->target || graph_holds(builder->code, call->target) ||
	    !is_part(map, call->target) ||
	    !debug_info_function_at(map->info, call->target, &callee))
		return false;
	const struct routes *routes = builder->track->routes;
	for (guint i = 0; i < routes->level_count; i++)
		if (!g_strcmp0(die_name(&callee),
			       die_name(&body_frame(map->body, routes->levels[i].frame)->die)))
			return true;
	return false;
}

/* The second part of a split function has a marker for an entry, which no call has come to. */
static bool starts_part(const struct builder *builder, const struct line_row *row)
{
	const struct code_map *map = builder->map;
	if (row->address == body_frame(map->body, 0)->entry && !row->view)
		return is_part(map, row->address);
	for (int i = 1; i < (int)map->body->frames->len; i++)
		if (map->wholes[i] != i && body_frame(map->body, i)->entry == row->address &&
		    body_frame(map->body, i)->entry_view == row->view)
			return true;
	return false;
}

/*
 * The line table does not say whether a marker stands before or after the label at its address, so
 * where paths meet it is no anchor. Nor is it where a test has become a selection.
 */
static void add_markers(struct builder *builder, guint node)
{
	const struct mapped_node *mapped = &builder->map->nodes[node];
	struct routes *routes = builder->track->routes;
	guint ways_in = flow_predecessors(builder->map->flow, node).count;
	bool is_join = ways_in + (node == graph_entry(builder->code)) > 1;
	for (guint i = 0; builder->map->body->has_markers && i < mapped->own_rows; i++) {
		guint row = mapped->row + 1 - mapped->own_rows + i;
		guint step = routes_step_of_marker(routes, row);
		if (step == NO_STEP || (routes->steps[step].statement->kind == STATEMENT_ENTRY &&
					starts_part(builder, body_row(builder->map->body, row))))
			continue;
		routes->steps[step].has_marker = true;
		bool is_chosen =
			builder->may_be_chosen && track_comes_to_select(builder->track, node);
		add_point(builder, (struct point){ POINT_MARKER, node, .row = row, .step = step,
						   .is_anchor = !is_join && !is_chosen });
		builder->may_be_chosen |= routes->steps[step].statement->kind == STATEMENT_TEST;
	}
}

static void add_node(struct builder *builder, guint node)
{
	const struct flow *flow = builder->map->flow;
	const struct node_role *role = &builder->track->roles[node];
	builder->firsts[node] = builder->points->len;
	add_markers(builder, node);
	bool is_wild = calls_own_part(builder, node);
	add_point(builder,
		  (struct point){ POINT_INSTRUCTION, node, .step = is_wild ? NO_STEP : role->step,
				  .is_anchor = role_is_anchor(role) || is_wild,
				  .is_pinned = is_wild });
	struct nodes next = flow_successors(flow, node);
	bool leaves = flow_leaves_at(flow, node);
	builder->may_be_chosen &= next.count == 1 && next.items[0] == node + 1;
	for (guint i = 0; i < next.count; i++)
		if (next.count + leaves > 1 || flow_predecessors(flow, next.items[i]).count > 1 ||
		    next.items[i] != node + 1 || role_is_anchor(role))
			add_point(builder,
				  (struct point){
					  POINT_EDGE, node, next.items[i], .step = NO_STEP,
					  .goes_back = flow_goes_back(flow, node, next.items[i]) });
	if (leaves)
		add_point(builder, (struct point){ POINT_EDGE, node, NO_NODE, .step = NO_STEP });
}

static void link_point(const struct builder *builder, guint number, GArray *list)
{
	const struct track *track = builder->track;
	const struct point *point = &track->points[number];
	if (point->kind == POINT_MARKER) {
		link_add(list, number, number + 1, 0);
	} else if (point->kind == POINT_EDGE) {
		link_add(list, number,
			 point->next_node == NO_NODE ? POINT_RETURN
						     : builder->firsts[point->next_node],
			 0);
	} else if (point->kind == POINT_INSTRUCTION) {
		guint next = number + 1;
		for (; next < track->point_count && track->points[next].kind == POINT_EDGE; next++)
			link_add(list, number, next, 0);
		bool goes_on = flow_successors(builder->map->flow, point->node).count;
		if (next == number + 1)
			link_add(list, number, goes_on ? next : POINT_DEAD_END, 0);
	}
}

static void link_points(const struct builder *builder)
{
	struct track *track = builder->track;
	g_autoptr(GArray) list =
		g_array_sized_new(FALSE, FALSE, sizeof(struct link), track->point_count * 2);
	link_add(list, POINT_START, builder->firsts[graph_entry(builder->code)], 0);
	for (guint node = 0; node < graph_size(builder->code); node++)
		if (flow_starts_unseen(builder->map->flow, node))
			link_add(list, POINT_UNSEEN, builder->firsts[node], 0);
	for (guint i = 0; i < track->point_count; i++)
		link_point(builder, i, list);
	track->links = links_new(list, track->point_count, false);
}

static void add_points(struct builder *builder)
{
	struct track *track = builder->track;
	bool starts_midway = is_part(builder->map, body_frame(builder->map->body, 0)->entry);
	const guint outside[] = {
		[POINT_START] = starts_midway ? NO_STEP : STEP_START,
		[POINT_RETURN] = track->routes->levels[0].first_step + OUTLINE_EXIT,
		[POINT_UNSEEN] = NO_STEP,
		[POINT_DEAD_END] = NO_STEP,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(outside); i++)
		add_point(builder, (struct point){ POINT_OUTSIDE, NO_NODE, .step = outside[i],
						   .is_anchor = true, .is_pinned = true });
	for (guint node = 0; node < graph_size(builder->code); node++)
		add_node(builder, node);
	track->point_count = builder->points->len;
	track->points = (void *)g_array_free(g_steal_pointer(&builder->points), FALSE);
}

/* An anchor that follows the hop in question, and what lies on the way to it. */
struct follower {
	guint point;
	guint unseen;
	guint calls, branches;
};

static bool has_follower(const GArray *followers, guint point)
{
	for (guint i = 0; i < followers->len; i++)
		if (g_array_index(followers, struct follower, i).point == point)
			return true;
	return false;
}

/*
 * Whether the source leads from the start of @hop to @next better than by the anchors between. If
 * those are a merged tail, that route must have calls and tests of its own in their place.
 */
static bool has_shortcut(const struct track *track, const struct hop *hop, struct follower next)
{
	struct stretch direct = track_stretch(track, hop);
	direct.to = track->points[next.point].step;
	if (!next.unseen || direct.to == NO_STEP)
		return false;
	struct clue clues[MAX_CLUES];
	memcpy(clues, direct.clues, direct.clue_count * sizeof(*clues));
	uint64_t wanted = 0;
	for (guint i = 0;
	     hop->unseen && i < next.calls + !!next.branches && direct.clue_count < MAX_CLUES;
	     i++) {
		wanted |= UINT64_C(1) << direct.clue_count;
		clues[direct.clue_count++] =
			(struct clue){ NO_STEP, i < next.calls ? TRACE_CALL : TRACE_BRANCH,
				       GAIN_WEAK };
	}
	direct.clues = clues;
	direct.most_unseen = MIN(next.unseen, MAX_UNSEEN) - 1;
	if (direct.to == direct.from && !wanted)
		return true;
	struct score best = align(track->routes, &direct);
	return score_flaws(track->routes, best) < MIN(next.unseen, MAX_UNSEEN) &&
	       (!(wanted & ~best.adopted) || next.unseen > best.unseen + 2);
}

static struct follower follow_hop(const struct track *track, struct follower from,
				  const struct hop *hop)
{
	const struct point *point = &track->points[from.point];
	enum node_effect effect =
		point->kind == POINT_INSTRUCTION ? track->roles[point->node].effect : EFFECT_NONE;
	return (struct follower){ hop->to, from.unseen + hop->unseen,
				  from.calls + (effect == EFFECT_CALL),
				  from.branches + (effect == EFFECT_DECISION) };
}

/* The anchors from the end of @hop on that its path has no business with. Empty if there are none.
 */
static GArray *find_strays(const struct track *track, const struct hop *hop, guint most)
{
	GArray *strays = g_array_new(FALSE, FALSE, sizeof(struct follower));
	g_array_append_vals(strays, &(struct follower){ hop->to, hop->unseen }, 1);
	bool has_shortcuts = false;
	for (guint i = 0, steps = 1; i < strays->len; i++) {
		struct follower stray = g_array_index(strays, struct follower, i);
		if (track->points[stray.point].is_pinned || steps > most ||
		    !track->points[stray.point].is_anchor || strays->len > MAX_STRAYS)
			return g_array_set_size(strays, 0);
		for (guint k = hops_seek(track, stray.point),
			   end = hops_seek(track, stray.point + 1);
		     k < end; k++) {
			struct follower next = follow_hop(track, stray, track_hop(track, k));
			if (next.point == POINT_DEAD_END)
				continue;
			if (has_shortcut(track, hop, next))
				has_shortcuts = true;
			else if (track_hop(track, k)->goes_back && !next.unseen)
				return g_array_set_size(strays, 0);
			else if (!has_follower(strays, next.point)) {
				g_array_append_val(strays, next);
				steps += track_hop(track, k)->kind != HOP_STAYS;
			}
		}
	}
	return has_shortcuts || hop->unseen == MAX_UNSEEN ? strays : g_array_set_size(strays, 0);
}

/*
 * Where two paths end in the same code, the compiler keeps it once, with the lines of one of them.
 * It may also move a test out of its loop. Such anchors are mere clues from then on.
 */
static bool drop_stray_anchors(struct track *track, guint most)
{
	bool has_dropped = false;
	for (guint i = 0; i < track->hops->len; i++) {
		const struct hop *hop = track_hop(track, i);
		if (track->points[hop->from].step == NO_STEP || !track->points[hop->from].is_anchor)
			continue;
		if (!hop->unseen && (most > MAX_LEADING_STRAYS || hop->kind == HOP_STAYS))
			continue;
		g_autoptr(GArray) strays = find_strays(track, hop, most);
		for (guint k = 0; k < strays->len; k++)
			track->points[g_array_index(strays, struct follower, k).point].is_anchor =
				false;
		has_dropped |= strays->len > 0;
	}
	return has_dropped;
}

static bool build(struct track *track, const struct code_map *map)
{
	const graph *code = flow_graph(map->flow);
	g_autofree guint *firsts = g_new(guint, graph_size(code));
	struct builder builder = {
		track, map, code,
		g_array_sized_new(FALSE, FALSE, sizeof(struct point), graph_size(code) * 2), firsts
	};
	track->roles = anchors_find(track->routes);
	add_points(&builder);
	link_points(&builder);
	routes_link(track->routes);
	/* The fewer anchors have to be wrong, the likelier it is that they are. */
	static const guint sizes[] = { 1, 1, MAX_LEADING_STRAYS, 8, 24, 24 };
	bool is_whole = hops_find(track);
	for (size_t i = 0; is_whole && i < G_N_ELEMENTS(sizes); i++)
		if (drop_stray_anchors(track, sizes[i]))
			is_whole = hops_find(track);
	if (is_whole)
		hops_settle_branches(track);
	return is_whole;
}

struct track *track_of(struct code_map *map, const struct source_reader *reader, int frame)
{
	if (!map->track || map->track->frame != frame) {
		track_free(map->track);
		struct track *track = map->track = g_new(struct track, 1);
		map->free_track = track_free;
		*track = (struct track){ .frame = frame,
					 .clues = g_array_sized_new(FALSE, FALSE,
								    sizeof(struct clue), MAX_CLUES),
					 .hops = g_array_new(FALSE, FALSE, sizeof(struct hop)),
					 .hop_points = g_array_new(FALSE, FALSE, sizeof(guint)) };
		track->routes = routes_new(map, reader, frame);
		if (track->routes && !build(track, map))
			g_clear_pointer(&track->routes, routes_free);
	}
	return map->track->routes ? map->track : NULL;
}
