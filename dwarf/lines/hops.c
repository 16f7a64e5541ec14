#include "dwarf/lines/hops.h"

#include "code/effects.h"

enum {
	MAX_HOP_POINTS = 1 << 23,
	MAX_HOPS_TRIED = 4,
	MAX_UNSEEN_AROUND = 2,
	MAX_HOP_BRANCHES = 5, /* That are no anchors. */
};

struct walker {
	struct track *track;
	guint from;
	GArray *path;
	bool *is_on_path;
	bool has_pinned;
};

static void add_clue(struct track *track, struct hop *hop, struct clue clue)
{
	for (guint i = 0; i < hop->clue_count; i++) {
		struct clue *known = &g_array_index(track->clues, struct clue, hop->first_clue + i);
		if (known->step == clue.step && known->trace == clue.trace &&
		    (clue.step != NO_STEP || clue.trace != TRACE_CALL))
			return;
	}
	if (hop->clue_count < MAX_CLUES && (clue.step != NO_STEP || clue.trace)) {
		g_array_append_val(track->clues, clue);
		hop->clue_count++;
	}
}

static struct clue clue_of_instruction(const struct track *track, guint node, bool is_foreign)
{
	static const guint traces[] = { [EFFECT_STORE] = TRACE_STORE,
					[EFFECT_CALL] = TRACE_CALL,
					[EFFECT_DECISION] = TRACE_BRANCH,
					[EFFECT_TRAP] = TRACE_CALL };
	const struct node_role *role = &track->roles[node];
	const struct graph_node *one = track_instruction(track, node);
	/* Jumps and padding take the line of whatever comes before them. */
	if (!role->effect && (one->kind != INSTRUCTION_PLAIN || one->is_padding ||
			      !track->routes->map->nodes[node].own_rows))
		return (struct clue){ NO_STEP };
	return (struct clue){ role->step, traces[role->effect],
			      role->effect > EFFECT_STORE ? GAIN_STRONG : GAIN_WEAK,
			      .is_foreign = is_foreign };
}

static bool runs_into_next(const struct track *track, const struct point *edge)
{
	return edge->next_node == edge->node + 1 && track_instruction(track, edge->node)->runs_on;
}

static void add_clues(struct track *track, struct hop *hop)
{
	const struct flow *flow = track->routes->map->flow;
	guint jumped_to = NO_NODE;
	bool has_joined = false;
	for (guint i = 0; i + 1 < hop->point_count; i++) {
		const struct point *point = &track->points[track_hop_points(track, hop)[i]];
		if (point->kind == POINT_EDGE) {
			hop->goes_back |= point->goes_back;
			jumped_to = runs_into_next(track, point) ? NO_NODE : point->next_node;
			has_joined |= point->next_node != NO_NODE &&
				      flow_predecessors(flow, point->next_node).count > 1;
		} else if (point->kind == POINT_MARKER) {
			add_clue(track, hop,
				 (struct clue){ point->step, TRACE_MARKER,
						point->node == jumped_to ? GAIN_WEAK : GAIN_STRONG,
						point->node == jumped_to, true,
						flow_predecessors(flow, point->node).count > 1 });
		} else {
			hop->has_select |=
				track_instruction(track, point->node)->traits & TRAIT_SELECT;
			hop->has_fork |= track->roles[point->node].effect == EFFECT_DECISION;
			add_clue(track, hop, clue_of_instruction(track, point->node, has_joined));
		}
	}
	/* Markers tend to come before all the code of their block. */
	const struct point *end = &track->points[hop->to];
	hop->has_select |= end->kind == POINT_MARKER && track_comes_to_select(track, end->node);
}

/* In `while (a && b)`, clang gives the first branch the operator's place and the last the
 * keyword's. */
static spot rank_in_statement(const struct track *track, const struct point *point)
{
	const struct step *step = &track->routes->steps[point->step];
	if (point->kind == POINT_MARKER)
		return code_map_row_spot(track->routes->map, point->row,
					 track->routes->levels[step->level].frame);
	spot at = track_spot(track, point->node);
	bool decides = track->roles[point->node].effect == EFFECT_DECISION;
	return decides && at <= step->statement->start ? UINT64_MAX : at;
}

static bool is_own(const struct track *track, const struct point *point)
{
	return point->kind == POINT_MARKER ||
	       (track->roles[point->node].is_own && track->roles[point->node].step == point->step);
}

/* Whether @hop closes a loop of the code that has no anchor of another statement. */
static bool closes_own_cycle(const struct track *track, const struct hop *hop)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, hop->to);
	for (guint i = 0; i < pending->len; i++) {
		guint point = g_array_index(pending, guint, i);
		if (point == hop->from)
			return true;
		for (guint k = hops_seek(track, point), end = hops_seek(track, point + 1); k < end;
		     k++) {
			guint next = track_hop(track, k)->to;
			if (track->points[next].step == track->points[point].step &&
			    !track_hop(track, k)->goes_back &&
			    g_hash_table_add(seen, GUINT_TO_POINTER(next)))
				g_array_append_val(pending, next);
		}
	}
	return false;
}

static bool passes_marker_of(const struct track *track, const struct hop *hop, guint step,
			     spot last)
{
	for (guint i = 0; i < hop->point_count; i++) {
		const struct point *point = &track->points[track_hop_points(track, hop)[i]];
		if (point->kind == POINT_MARKER && point->step == step &&
		    rank_in_statement(track, point) <= last)
			return true;
	}
	return false;
}

static bool enters_cycle(const struct track *track, const struct hop *hop)
{
	const struct flow *flow = track->routes->map->flow;
	for (guint i = 0; i < hop->point_count; i++) {
		const struct point *point = &track->points[track_hop_points(track, hop)[i]];
		struct nodes before = flow_predecessors(flow, point->node);
		for (guint k = 0; point->kind == POINT_INSTRUCTION && k < before.count; k++)
			if (flow_goes_back(flow, before.items[k], point->node))
				return true;
	}
	return false;
}

/* Between two anchors of one statement, either that goes on or a loop has come around. */
static enum hop_kind judge_repeat(const struct track *track, const struct hop *hop,
				  struct score around)
{
	const struct point *from = &track->points[hop->from], *to = &track->points[hop->to];
	const struct statement *statement = track->routes->steps[from->step].statement;
	bool is_loop_test =
		routes_step_beside(track->routes, from->step, statement->loop) == from->step;
	if (around.unseen == MAX_UNSEEN)
		return HOP_STAYS;
	if (around.strong && !around.unseen)
		return HOP_MOVES;
	bool is_clean =
		hop->goes_back && !around.unseen && around.cost <= COST_DEAD && !around.has_gap;
	if (!is_own(track, to) && !(is_loop_test && around.cost < 0))
		return is_clean ? HOP_EITHER : HOP_STAYS;
	if (!is_own(track, from) || !is_own(track, to))
		return is_clean ? HOP_MOVES : HOP_STAYS;
	spot before = rank_in_statement(track, from), after = rank_in_statement(track, to);
	if (hop->goes_back && from != to && around.has_gap && !around.unseen)
		return HOP_STAYS;
	if (hop->goes_back)
		return (is_loop_test || !around.unseen) && after <= before &&
				       closes_own_cycle(track, hop)
			       ? HOP_MOVES
			       : HOP_STAYS;
	if (around.unseen || !is_loop_test || from->kind == POINT_MARKER)
		return HOP_STAYS;
	/* The first test of a loop stands before it, and the others at its end. */
	bool is_around =
		after <= before && !around.has_gap && (around.cost < 0 || enters_cycle(track, hop));
	if (statement->may_be_macro)
		is_around = around.cost < 0;
	else if (track->routes->map->body->has_markers)
		is_around = passes_marker_of(track, hop, from->step, before);
	return is_around ? HOP_MOVES : HOP_STAYS;
}

static void judge_hop(const struct track *track, struct hop *hop)
{
	struct stretch stretch = track_stretch(track, hop);
	bool is_known = stretch.from != NO_STEP && stretch.to != NO_STEP;
	bool is_repeat = is_known && stretch.from == stretch.to;
	if (is_repeat)
		stretch.most_unseen = hop->goes_back ? MAX_UNSEEN_AROUND : 0;
	struct score best = is_known ? align(track->routes, &stretch) : (struct score){ 0 };
	if (is_repeat)
		hop->kind = judge_repeat(track, hop, best);
	else
		hop->kind = is_known && best.unseen < MAX_UNSEEN ? HOP_MOVES : HOP_WILD;
	hop->unseen = hop->kind == HOP_STAYS ? 0 : score_flaws(track->routes, best);
}

static void add_hop(const struct walker *walker, guint to)
{
	struct track *track = walker->track;
	struct hop hop = { walker->from,	   to,
			   track->hop_points->len, walker->path->len,
			   track->clues->len,	   .first = NO_STEP };
	g_array_append_vals(track->hop_points, walker->path->data, walker->path->len);
	add_clues(track, &hop);
	g_array_append_val(track->hops, hop);
}

/* An instruction without a statement is taken for more of the one that came before. */
static void pin(struct walker *walker, guint number)
{
	struct point *point = &walker->track->points[number];
	if (point->step == NO_STEP)
		point->step = walker->track->points[walker->from].step;
	point->is_anchor = point->is_pinned = walker->has_pinned = true;
}

static void walk(struct walker *walker, guint number, unsigned branches)
{
	const struct track *track = walker->track;
	guint length = walker->path->len;
	struct nodes next = track_successors(track, number);
	for (;; number = next.items[0], next = track_successors(track, number)) {
		if (!track->points[number].is_anchor &&
		    track->points[number].kind == POINT_INSTRUCTION &&
		    (walker->is_on_path[number] ||
		     (next.count > 1 && branches == MAX_HOP_BRANCHES)))
			pin(walker, number);
		g_array_append_val(walker->path, number);
		walker->is_on_path[number] = true;
		if (track->points[number].is_anchor || next.count != 1)
			break;
	}
	if (track->points[number].is_anchor)
		add_hop(walker, number);
	for (guint i = 0; i < next.count && !track->points[number].is_anchor &&
			  track->hop_points->len < MAX_HOP_POINTS;
	     i++)
		walk(walker, next.items[i], branches + 1);
	for (guint i = length; i < walker->path->len; i++)
		walker->is_on_path[g_array_index(walker->path, guint, i)] = false;
	g_array_set_size(walker->path, length);
}

bool hops_find(struct track *track)
{
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autofree bool *is_on_path = g_new0(bool, track->point_count);
	struct walker walker = { track, 0, path, is_on_path, .has_pinned = true };
	while (walker.has_pinned) {
		walker.has_pinned = false;
		track->hops->len = track->hop_points->len = track->clues->len = 0;
		for (walker.from = 0; walker.from < track->point_count; walker.from++) {
			struct nodes next = track_successors(track, walker.from);
			for (guint k = 0; track->points[walker.from].is_anchor && k < next.count;
			     k++)
				walk(&walker, next.items[k], 0);
			if (track->hop_points->len >= MAX_HOP_POINTS)
				return false;
		}
	}
	for (guint i = 0; i < track->hops->len; i++)
		judge_hop(track, track_hop(track, i));
	return true;
}

guint hops_seek(const struct track *track, guint point)
{
	guint low = 0, high = track->hops->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (track_hop(track, middle)->from < point)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The hops that start with one way out of a branch. */
struct way {
	struct hop *hops;
	guint count;
};

/* That of the best of them, if each must first come to the step @first. */
static struct score score_way(const struct track *track, struct way way, guint first)
{
	struct score best = { MAX_UNSEEN };
	for (guint i = 0; i < MIN(way.count, MAX_HOPS_TRIED); i++) {
		struct stretch stretch = track_stretch(track, &way.hops[i]);
		stretch.first = first;
		stretch.most_unseen = MIN(way.hops[i].unseen + 1, MAX_UNSEEN - 1);
		struct score one =
			way.hops[i].kind == HOP_MOVES ? align(track->routes, &stretch) : best;
		best = score_is_better(one, best) ? one : best;
	}
	return best;
}

static struct score score_both(const struct track *track, const struct way *ways, guint one,
			       guint other)
{
	struct score a = score_way(track, ways[0], one), b = score_way(track, ways[1], other);
	return (struct score){ a.unseen + b.unseen, a.cost + b.cost };
}

static bool all_move(struct way way)
{
	for (guint i = 0; i < way.count; i++)
		if (way.hops[i].kind != HOP_MOVES && way.hops[i].to != POINT_DEAD_END)
			return false;
	return way.count;
}

/* Two ways that leave a test cannot both lead into one of its blocks. */
static void settle_branch(const struct track *track, const struct way *ways)
{
	const struct point *from = &track->points[ways[0].hops->from];
	const struct links *links = &track->routes->links;
	bool is_diamond =
		track->points[ways[0].hops->to].step == track->points[ways[1].hops->to].step;
	ways[0].hops->has_fork |= is_diamond;
	ways[1].hops->has_fork |= is_diamond;
	if (track->routes->steps[from->step].statement->kind != STATEMENT_TEST ||
	    !track->roles[from->node].is_own ||
	    links->firsts[from->step + 1] - links->firsts[from->step] != 2)
		return;
	const guint *blocks = links->ends + links->firsts[from->step];
	struct score straight = score_both(track, ways, blocks[0], blocks[1]);
	struct score crossed = score_both(track, ways, blocks[1], blocks[0]);
	bool is_crossed = score_is_better(crossed, straight);
	struct score best = is_crossed ? crossed : straight;
	if (!score_is_better(best, is_crossed ? straight : crossed) ||
	    best.unseen > ways[0].hops->unseen + ways[1].hops->unseen + is_diamond)
		return;
	for (int side = 0; side < 2; side++)
		for (guint i = 0; i < ways[side].count; i++)
			if (score_way(track, (struct way){ &ways[side].hops[i], 1 },
				      blocks[side != is_crossed])
				    .unseen <=
			    ways[side].hops[i].unseen + (is_diamond && ways[side].count == 1))
				ways[side].hops[i].first = blocks[side != is_crossed];
}

void hops_settle_branches(struct track *track)
{
	for (guint start = 0, end = 0; start < track->hops->len; start = end) {
		struct hop *hops = track_hop(track, start);
		end = hops_seek(track, hops->from + 1);
		guint count = 1;
		while (start + count < end &&
		       *track_hop_points(track, &hops[count]) == *track_hop_points(track, hops))
			count++;
		struct way ways[] = { { hops, count }, { hops + count, end - start - count } };
		if (track->points[hops->from].kind == POINT_INSTRUCTION &&
		    track->points[hops->from].step != NO_STEP &&
		    track_successors(track, hops->from).count == 2 && all_move(ways[0]) &&
		    all_move(ways[1]))
			settle_branch(track, ways);
	}
}
