#include "dwarf/lines/passage.h"

#include "dwarf/lines/reshaped.h"

enum {
	MIN_FAR_FETCHED = 3, /* Unseen steps. */
	COST_FAR_FETCHED = 8 * COST_VANISHED,
};

struct judge {
	const struct track *track;
	struct line_steps line;
	guint *gaps; /* For each step, the fewest tests with a branch between it and the line. */
};

static guint *find_gaps(const struct routes *routes, struct line_steps line)
{
	guint *gaps = g_new(guint, routes->step_count);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	for (guint i = 0; i < routes->step_count; i++) {
		gaps[i] = G_MAXUINT;
		if (line_has_step(routes, line, i))
			g_array_append_val(pending, i);
	}
	for (guint i = 0, starts = pending->len; i < pending->len; i++) {
		guint step = g_array_index(pending, guint, i);
		guint gap =
			i < starts ? 0 : gaps[step] + (routes->steps[step].trace == TRACE_BRANCH);
		const struct links *back = &routes->back_links;
		for (guint k = back->firsts[step]; k < back->firsts[step + 1]; k++) {
			if (gap < gaps[back->ends[k]]) {
				gaps[back->ends[k]] = gap;
				g_array_append_val(pending, back->ends[k]);
			}
		}
	}
	return gaps;
}

static enum passage judge_wild_hop(const struct judge *judge, const struct hop *hop)
{
	const struct routes *routes = judge->track->routes;
	struct stretch stretch = track_stretch(judge->track, hop);
	if (stretch.from != NO_STEP && line_has_step(routes, judge->line, stretch.from))
		return PASSAGE_NEVER;
	if (stretch.to != NO_STEP && line_has_step(routes, judge->line, stretch.to))
		return stretch.from == NO_STEP ? PASSAGE_ALWAYS : PASSAGE_MAYBE;
	for (const struct clue *clue = stretch.clues; clue < stretch.clues + stretch.clue_count;
	     clue++)
		if (clue->step != NO_STEP && line_has_step(routes, judge->line, clue->step) &&
		    clue->trace)
			return clue->is_faint ? PASSAGE_MAYBE : PASSAGE_ALWAYS;
	if (stretch.from != NO_STEP && stretch.to != NO_STEP && !judge->gaps[stretch.from])
		return PASSAGE_MAYBE;
	return hop->to == POINT_DEAD_END ? PASSAGE_ABORTED : PASSAGE_NEVER;
}

/* Whether a call is among @clues. Unlike other code, that is never made just in case. */
static bool has_call(const struct track *track, const struct hop *hop, uint64_t clues)
{
	for (guint i = 0; i < hop->clue_count; i++)
		if (clues >> i & 1 && track_stretch(track, hop).clues[i].trace == TRACE_CALL)
			return true;
	return false;
}

/* Whether @hop starts in a test, and not at the branch that surely decides it. */
static bool starts_undecided(const struct track *track, const struct hop *hop)
{
	const struct point *from = &track->points[hop->from];
	const struct statement *statement = track->routes->steps[from->step].statement;
	if (statement->kind != STATEMENT_TEST || hop->first != NO_STEP)
		return false;
	return from->kind != POINT_INSTRUCTION ||
	       track->roles[from->node].effect != EFFECT_DECISION ||
	       !track->roles[from->node].is_own || statement->has_choice;
}

/* Whether @best is better than @other by more than the optimizer's freedom could explain. */
static bool is_clear(const struct track *track, const struct hop *hop, struct score best,
		     struct score other)
{
	if (best.unseen != other.unseen)
		return other.unseen > best.unseen + 1 || other.strong <= best.strong ||
		       other.cost >= best.cost;
	bool is_blind = best.is_blind || other.is_blind;
	bool may_select = hop->has_select && (is_blind || starts_undecided(track, hop));
	if (may_select && !has_call(track, hop, best.explained & ~other.explained))
		return (other.cost >= GAIN_STRONG || other.has_gap) &&
		       other.cost - best.cost > GAIN_STRONG;
	bool is_shaky = hop->has_fork || (is_blind && !track->routes->map->body->has_markers);
	return other.cost - best.cost >= (is_shaky ? GAIN_WEAK : COST_VANISHED);
}

static guint count_seen_tests(const struct judge *judge, const struct stretch *stretch)
{
	guint count = 0;
	for (const struct clue *clue = stretch->clues; clue < stretch->clues + stretch->clue_count;
	     clue++)
		if (clue->trace == TRACE_BRANCH)
			count += 2;
		else if (clue->trace == TRACE_MARKER)
			count += judge->track->routes->steps[clue->step].trace == TRACE_BRANCH;
	return count;
}

static bool hop_has_line(const struct judge *judge, const struct stretch *stretch)
{
	const struct routes *routes = judge->track->routes;
	for (const struct clue *clue = stretch->clues; clue < stretch->clues + stretch->clue_count;
	     clue++)
		if (clue->step != NO_STEP && line_has_step(routes, judge->line, clue->step))
			return true;
	return line_has_step(routes, judge->line, stretch->to);
}

/*
 * Whether @hop jumps from a caller straight into the end of an inlined copy, past the line and its
 * marker. The compiler does so where the caller has the same ending, and the copy does not run
 * then.
 */
static bool enters_tail_of_copy(const struct judge *judge, const struct hop *hop)
{
	const struct routes *routes = judge->track->routes;
	struct stretch stretch = track_stretch(judge->track, hop);
	const struct step *line = &routes->steps[judge->line.first];
	if (hop->unseen < MIN_FAR_FETCHED || !line->has_marker || hop_has_line(judge, &stretch) ||
	    routes->steps[stretch.from].level >= line->level ||
	    routes->steps[stretch.to].level != line->level)
		return false;
	guint call = routes->levels[line->level - 1].call;
	guint entry = routes->levels[line->level].first_step + OUTLINE_ENTRY;
	for (guint i = 0; i < stretch.clue_count; i++)
		if (stretch.clues[i].step == call || stretch.clues[i].step == entry)
			return false;
	return stretch.from != call && routes->steps[call].has_marker;
}

/* An outline that was guessed cannot add to the markers. It can tell that a path has missed one. */
static enum passage judge_by_markers(const struct judge *judge, const struct hop *hop)
{
	const struct track *track = judge->track;
	struct stretch stretch = track_stretch(track, hop);
	const struct clue *marker = NULL;
	for (guint i = 0; i < stretch.clue_count; i++)
		if (stretch.clues[i].trace == TRACE_MARKER &&
		    line_has_step(track->routes, judge->line, stretch.clues[i].step))
			marker = &stretch.clues[i];
	bool is_within =
		stretch.from != NO_STEP && line_has_step(track->routes, judge->line, stretch.from);
	bool ends_at_marker = track->points[hop->to].kind == POINT_MARKER &&
			      line_has_step(track->routes, judge->line, stretch.to);
	if ((is_within && hop->kind != HOP_MOVES) || (!marker && !ends_at_marker))
		return PASSAGE_NEVER;
	if (!marker)
		return PASSAGE_ALWAYS;
	if (hop->kind != HOP_MOVES)
		return marker->is_faint ? PASSAGE_MAYBE : PASSAGE_ALWAYS;
	struct score with, without;
	align_with_line(track->routes, &stretch, judge->line, &with, &without);
	if (score_is_better(with, without) || score_is_better(without, with))
		return score_is_better(with, without) ? PASSAGE_ALWAYS : PASSAGE_NEVER;
	return PASSAGE_MAYBE;
}

static enum passage judge_hop(const struct judge *judge, const struct hop *hop)
{
	if (routes_last_level(judge->track->routes)->shape->is_guess)
		return judge_by_markers(judge, hop);
	if (hop->kind == HOP_STAYS)
		return PASSAGE_NEVER;
	if (hop->kind == HOP_WILD)
		return judge_wild_hop(judge, hop);
	struct stretch stretch = track_stretch(judge->track, hop);
	if (judge->gaps[stretch.from] > hop->unseen + 1 + count_seen_tests(judge, &stretch))
		return PASSAGE_NEVER;
	struct score with, without;
	align_with_line(judge->track->routes, &stretch, judge->line, &with, &without);
	if (hop->kind == HOP_EITHER)
		return with.unseen || with.cost > COST_DEAD ? PASSAGE_NEVER : PASSAGE_MAYBE;
	/* A route that leaves so much unexplained is a mere guess. */
	bool is_far_fetched = hop->unseen >= MIN_FAR_FETCHED ||
			      (judge->track->routes->map->body->has_markers &&
			       with.cost >= COST_FAR_FETCHED && !hop_has_line(judge, &stretch));
	if (score_is_better(with, without) && is_far_fetched)
		return enters_tail_of_copy(judge, hop) ? PASSAGE_NEVER : PASSAGE_MAYBE;
	if (score_is_better(with, without))
		return is_clear(judge->track, hop, with, without) ? PASSAGE_ALWAYS : PASSAGE_MAYBE;
	return with.unseen == MAX_UNSEEN || is_clear(judge->track, hop, without, with)
		       ? PASSAGE_NEVER
		       : PASSAGE_MAYBE;
}

/* Whether @hop holds a marker or a call of the line that cannot be another statement's. */
static bool shows_line(const struct judge *judge, const struct hop *hop)
{
	const struct routes *routes = judge->track->routes;
	struct stretch stretch = track_stretch(judge->track, hop);
	if (stretch.from != NO_STEP && line_has_step(routes, judge->line, stretch.from))
		return false;
	for (const struct clue *clue = stretch.clues; clue < stretch.clues + stretch.clue_count;
	     clue++)
		if (clue->gain == GAIN_STRONG && clue->step != NO_STEP &&
		    line_has_step(routes, judge->line, clue->step) &&
		    (hop->kind != HOP_MOVES || (!clue->is_foreign && clue->trace != TRACE_MARKER)))
			return true;
	return false;
}

static bool is_in_line(const struct judge *judge, guint point)
{
	guint step = judge->track->points[point].step;
	return step != NO_STEP && line_has_step(judge->track->routes, judge->line, step);
}

/* Whether the line has a marker or a call at a point to which none of its runs comes. */
static bool has_stray_code(const struct judge *judge, const enum passage *passages)
{
	const struct track *track = judge->track;
	g_autofree bool *is_reached = g_new0(bool, track->point_count);
	bool runs = false, has_code = false;
	for (guint i = 0; i < track->hops->len; i++) {
		const struct hop *hop = track_hop(track, i);
		runs |= passages[i] == PASSAGE_ALWAYS;
		for (guint k = 0; (passages[i] == PASSAGE_ALWAYS || is_in_line(judge, hop->from)) &&
				  k < hop->point_count;
		     k++)
			is_reached[track_hop_points(track, hop)[k]] = true;
	}
	for (guint i = 0; i < track->point_count; i++) {
		const struct point *point = &track->points[i];
		if (!is_in_line(judge, i) || point->kind == POINT_OUTSIDE)
			continue;
		has_code = true;
		if (!is_reached[i] && point->kind == POINT_INSTRUCTION &&
		    track->roles[point->node].effect == EFFECT_CALL &&
		    track->roles[point->node].is_own && !point->is_anchor)
			return true;
	}
	return has_code && !runs;
}

static bool runs_in_reshaped_loop(const struct judge *judge, const enum passage *passages)
{
	for (guint i = 0; i < judge->track->hops->len; i++)
		if (passages[i] == PASSAGE_ALWAYS)
			return step_is_in_reshaped_loop(judge->track, judge->line.first);
	return false;
}

enum line_fit passages_find(const struct track *track, struct line_steps line,
			    enum passage *passages)
{
	g_autofree guint *gaps = find_gaps(track->routes, line);
	struct judge judge = { track, line, gaps };
	for (guint i = 0; i < track->hops->len; i++) {
		passages[i] = judge_hop(&judge, track_hop(track, i));
		if (passages[i] == PASSAGE_MAYBE ||
		    (passages[i] == PASSAGE_NEVER && shows_line(&judge, track_hop(track, i))))
			return LINE_SHARED;
	}
	if (runs_in_reshaped_loop(&judge, passages))
		return LINE_RESHAPED;
	return routes_lack_a_copy(track->routes, false) || has_stray_code(&judge, passages)
		       ? LINE_SHARED
		       : LINE_EXACT;
}
