#include "dwarf/lines/alignment.h"

enum {
	MAX_VISITS = 1 << 16,
	COST_MARGIN = 128, /* A route that is dearer than the best by more does not matter. */
};

/* How a route stands to the line. A line runs each time that it is entered from another. */
enum phase {
	PHASE_BEFORE,
	PHASE_WITHIN, /* The route started in it, and has not left. */
	PHASE_ENTERED,
	PHASES,
};

/* The best route so far to one step, in one phase. */
struct arrival {
	struct score score;
	guint search;
	bool is_waiting;
};

struct aligner {
	const struct routes *routes;
	struct alignment_room *room;
	const struct stretch *stretch;
	struct line_steps line;
	int margin;
	int gains; /* The most that the clues can give. */
	guint strong;
	struct score best;
	struct score with, without;
	uint64_t texts; /* A bit for the hash of each statement that has a clue. */
	guint strays;	/* The traces that could be adopted. */
};

static struct alignment_room *clear_room(struct routes *routes)
{
	if (!routes->room) {
		guint size = routes->step_count * PHASES;
		routes->room = g_new(struct alignment_room, 1);
		*routes->room = (struct alignment_room){ g_new0(struct arrival, size),
							 g_new(guint, size), size };
	}
	routes->room->search++;
	routes->room->count = 0;
	return routes->room;
}

static uint64_t text_bit(const struct routes *routes, guint step)
{
	return UINT64_C(1) << routes->steps[step].statement->text_hash % 61;
}

static bool is_clue_of(const struct routes *routes, const struct clue *clue, guint step)
{
	if (clue->step == NO_STEP)
		return false;
	const struct statement *one = routes->steps[clue->step].statement;
	const struct statement *other = routes->steps[step].statement;
	if (one == other)
		return routes->steps[clue->step].level == routes->steps[step].level;
	return clue->is_foreign && !clue->is_faint && !one->is_jump &&
	       one->text_hash == other->text_hash && one->kind == other->kind;
}

/*
 * Takes an instruction without a statement, or with a doubtful one, for the trace of @step. Several
 * stores may become one, and one switch may decide many tests.
 */
static bool adopt_clue(const struct aligner *aligner, const struct step *step, struct score *route)
{
	guint trace = step->trace | step->lost_trace;
	bool is_found = false;
	for (guint i = 0; trace & aligner->strays && i < aligner->stretch->clue_count; i++) {
		const struct clue *clue = &aligner->stretch->clues[i];
		bool is_free = !((route->explained | route->adopted) >> i & 1);
		if (clue->trace != trace || (clue->step != NO_STEP && !clue->is_foreign))
			continue;
		is_found |= is_free || trace != TRACE_CALL;
		if (!is_free)
			continue;
		route->adopted |= UINT64_C(1) << i;
		if (!step->trace && clue->step == NO_STEP && trace != TRACE_BRANCH)
			route->cost -= GAIN_WEAK;
		break;
	}
	/* One that has such a trace of its own elsewhere is the less likely owner. */
	route->cost += is_found && step->trace ? COST_DEAD : 0;
	return is_found;
}

/* The clues of @step, a bit for each. */
static uint64_t find_clues(const struct aligner *aligner, guint step, bool has_gap)
{
	uint64_t found = 0, faint = 0;
	if (!(aligner->texts & text_bit(aligner->routes, step)))
		return 0;
	for (guint i = 0; i < aligner->stretch->clue_count; i++) {
		const struct clue *clue = &aligner->stretch->clues[i];
		bool is_faint =
			clue->is_faint || (clue->is_at_join && aligner->routes->steps[step].trace);
		if (is_clue_of(aligner->routes, clue, step))
			*(is_faint ? &faint : &found) |= UINT64_C(1) << i;
	}
	/* A path that has missed the code before such a marker has missed the marker too. */
	bool has_missed = !found && (has_gap || aligner->routes->steps[step].has_code);
	return has_missed ? 0 : found | faint;
}

static void pass_step(const struct aligner *aligner, guint number, struct score *route)
{
	const struct step *step = &aligner->routes->steps[number];
	if (step->statement->kind == STATEMENT_JUNCTION)
		return;
	uint64_t own = find_clues(aligner, number, route->has_gap);
	guint traces = 0;
	for (guint i = 0; i < MAX_CLUES && own >> i; i++) {
		const struct clue *clue = &aligner->stretch->clues[i];
		if (!(own >> i & 1))
			continue;
		traces |= clue->trace;
		/* A twin's marker is the less likely to be this step's if that has one elsewhere.
		 */
		if (clue->trace == TRACE_MARKER && step->has_marker &&
		    aligner->routes->steps[clue->step].statement != step->statement)
			route->cost += GAIN_WEAK;
		if (!(route->explained >> i & 1)) {
			route->cost -= clue->gain;
			route->strong += clue->gain == GAIN_STRONG;
		}
	}
	route->explained |= own;
	if (number == aligner->stretch->to)
		return;
	route->is_blind |= step->statement->kind == STATEMENT_TEST &&
			   !step->statement->is_constant && !(traces & TRACE_BRANCH);
	guint due = step->trace | step->lost_trace;
	if (traces & (due | TRACE_MARKER) || adopt_clue(aligner, step, route))
		return;
	route->unseen += step->trace != 0;
	/* Where there are markers, a lone instruction says little. */
	route->cost += own && step->has_marker ? GAIN_WEAK : own || step->trace ? 0 : step->cost;
	route->has_gap |= !own && (step->cost || step->trace);
}

static enum phase next_phase(const struct aligner *aligner, enum phase phase, guint step)
{
	if (phase == PHASE_ENTERED ||
	    aligner->routes->steps[step].statement->kind == STATEMENT_JUNCTION)
		return phase;
	if (!line_has_step(aligner->routes, aligner->line, step))
		return PHASE_BEFORE;
	return phase == PHASE_BEFORE ? PHASE_ENTERED : PHASE_WITHIN;
}

/* One with an unseen step more still matters if it may explain a marker or call that the best does
 * not. */
static bool is_hopeless(const struct aligner *aligner, struct score route)
{
	struct score best = aligner->best;
	if (route.unseen == best.unseen)
		return route.cost - aligner->gains >= best.cost + aligner->margin;
	return route.unseen > best.unseen + (aligner->margin && best.strong < aligner->strong);
}

static void arrive(struct aligner *aligner, guint step, enum phase phase, struct score route)
{
	struct alignment_room *room = aligner->room;
	if (route.unseen > aligner->stretch->most_unseen || is_hopeless(aligner, route))
		return;
	if (step == aligner->stretch->to) {
		struct score *best = phase == PHASE_ENTERED ? &aligner->with : &aligner->without;
		if (score_is_better(route, *best))
			*best = route;
		if (score_is_better(route, aligner->best))
			aligner->best = route;
		return;
	}
	struct arrival *known = &room->arrivals[step * PHASES + phase];
	bool is_known = known->search == room->search;
	if (step == aligner->stretch->from || (is_known && !score_is_better(route, known->score)))
		return;
	if (!is_known || !known->is_waiting)
		room->waiting[(room->first + room->count++) % room->size] = step * PHASES + phase;
	*known = (struct arrival){ route, room->search, true };
}

static void go_on(struct aligner *aligner, guint step, enum phase phase, struct score so_far,
		  guint only)
{
	const struct links *links = &aligner->routes->links;
	for (guint k = links->firsts[step]; k < links->firsts[step + 1]; k++) {
		guint next = links->ends[k];
		if (only != NO_STEP && next != only)
			continue;
		struct score route = so_far;
		route.cost += (int)links->costs[k];
		pass_step(aligner, next, &route);
		arrive(aligner, next, next_phase(aligner, phase, next), route);
	}
}

static void search(struct aligner *aligner)
{
	struct alignment_room *room = aligner->room;
	const struct stretch *stretch = aligner->stretch;
	aligner->best = aligner->with = aligner->without = (struct score){ MAX_UNSEEN };
	/* The rest of the first step's own code explains nothing. */
	struct score start = { 0 };
	for (guint i = 0; i < stretch->clue_count; i++) {
		const struct clue *clue = &stretch->clues[i];
		if (clue->step == stretch->from &&
		    (stretch->from != stretch->to || clue->trace != TRACE_MARKER))
			start.explained |= UINT64_C(1) << i;
		aligner->gains += clue->gain;
		aligner->strong += clue->gain == GAIN_STRONG && clue->step != NO_STEP &&
				   !(start.explained >> i & 1);
		aligner->texts |= clue->step == NO_STEP ? 0 : text_bit(aligner->routes, clue->step);
		aligner->strays |= clue->step == NO_STEP || clue->is_foreign ? clue->trace : 0;
	}
	bool is_within = line_has_step(aligner->routes, aligner->line, stretch->from);
	go_on(aligner, stretch->from, is_within ? PHASE_WITHIN : PHASE_BEFORE, start,
	      stretch->first);
	for (guint visits = 0; room->count && visits < MAX_VISITS; visits++) {
		guint state = room->waiting[room->first];
		room->first = (room->first + 1) % room->size;
		room->count--;
		room->arrivals[state].is_waiting = false;
		if (!is_hopeless(aligner, room->arrivals[state].score))
			go_on(aligner, state / PHASES, state % PHASES, room->arrivals[state].score,
			      NO_STEP);
	}
}

guint score_flaws(const struct routes *routes, struct score route)
{
	bool misses_markers = routes->map->body->has_markers && route.has_gap &&
			      route.cost >= COST_DEAD + COST_VANISHED;
	return MIN(route.unseen + (misses_markers || route.cost > COST_HIDDEN_JUMP / 2),
		   MAX_UNSEEN);
}

struct score align(struct routes *routes, const struct stretch *stretch)
{
	struct aligner aligner = { routes, clear_room(routes), stretch, { NO_STEP, 0 } };
	search(&aligner);
	return aligner.without;
}

void align_with_line(struct routes *routes, const struct stretch *stretch, struct line_steps line,
		     struct score *with, struct score *without)
{
	struct aligner aligner = { routes, clear_room(routes), stretch, line, COST_MARGIN };
	search(&aligner);
	*with = aligner.with;
	*without = aligner.without;
}
