#include "dwarf/lines/routes.h"

enum {
	MAX_LEVELS = 64,
};

static const struct statement junction = { STATEMENT_JUNCTION, .test = NO_STATEMENT,
					   .loop = NO_STATEMENT };

/* Without the text, a statement reaches up to the next one. */
static guint find_step(const struct level *level, spot at)
{
	guint number = at ? outline_find(level->shape, at) : NO_STATEMENT;
	return number == NO_STATEMENT ? NO_STEP : level->first_step + number;
}

static int parent_of(const struct code_map *map, int frame)
{
	return frame ? map->wholes[body_frame(map->body, frame)->parent] : FRAME_UNKNOWN;
}

/* The markers of a function that was inlined into itself do not say which call they are of. */
static bool is_inlined_in_itself(const struct code_map *map, int number)
{
	const struct frame *frame = body_frame(map->body, number);
	for (int i = number + 1; map->body->has_markers && i < (int)frame->end; i++)
		if (map->wholes[i] != number &&
		    frame_same_function(body_frame(map->body, i), frame))
			return true;
	return false;
}

static bool add_levels(struct routes *routes, struct code_map *map,
		       const struct source_reader *reader, int frame)
{
	for (int outer = frame; outer >= 0; outer = parent_of(map, outer))
		routes->level_count++;
	routes->levels = g_new0(struct level, routes->level_count);
	for (guint i = routes->level_count; i--; frame = parent_of(map, frame))
		routes->levels[i].frame = frame;
	routes->step_count = STEP_START + 1;
	for (guint i = 0; i < routes->level_count; i++) {
		struct level *level = &routes->levels[i];
		level->shape = code_map_outline(map, reader, level->frame);
		if (!level->shape || i == MAX_LEVELS || is_inlined_in_itself(map, level->frame))
			return false;
		level->first_step = routes->step_count;
		routes->step_count += level->shape->statements->len;
		level->call = level->rest = NO_STEP;
		if (level == routes_last_level(routes))
			break;
		level->call = find_step(level, code_map_call_spot(map, level[1].frame));
		level->rest = routes->step_count++;
		if (level->call == NO_STEP)
			return false;
	}
	return true;
}

static void add_steps(struct routes *routes)
{
	routes->steps = g_new0(struct step, routes->step_count);
	routes->steps[STEP_START].statement = &junction;
	for (guint i = 0; i < routes->level_count; i++) {
		const struct level *level = &routes->levels[i];
		for (guint k = 0; k < level->shape->statements->len; k++)
			routes->steps[level->first_step + k] =
				(struct step){ outline_statement(level->shape, k), i };
		if (level->rest != NO_STEP)
			routes->steps[level->rest] = routes->steps[level->call];
	}
}

static const struct level *level_of_frame(const struct routes *routes, int frame)
{
	for (guint i = 0; i < routes->level_count; i++)
		if (routes->levels[i].frame == frame)
			return &routes->levels[i];
	return NULL;
}

static void find_frame_steps(struct routes *routes)
{
	const struct code_map *map = routes->map;
	routes->frame_steps = g_new(guint, map->body->frames->len);
	for (int frame = 1; frame < (int)map->body->frames->len; frame++) {
		const struct level *level = level_of_frame(routes, parent_of(map, frame));
		routes->frame_steps[frame] =
			level ? find_step(level, code_map_call_spot(map, frame))
			      : routes->frame_steps[parent_of(map, frame)];
	}
}

struct routes *routes_new(struct code_map *map, const struct source_reader *reader, int frame)
{
	struct routes *routes = g_new0(struct routes, 1);
	routes->map = map;
	if (!add_levels(routes, map, reader, frame)) {
		routes_free(routes);
		return NULL;
	}
	add_steps(routes);
	find_frame_steps(routes);
	return routes;
}

static void alignment_room_free(struct alignment_room *room)
{
	if (!room)
		return;
	g_free(room->arrivals);
	g_free(room->waiting);
	g_free(room);
}

void routes_free(struct routes *routes)
{
	if (!routes)
		return;
	links_clear(&routes->links);
	links_clear(&routes->back_links);
	alignment_room_free(routes->room);
	g_free(routes->levels);
	g_free(routes->steps);
	g_free(routes->frame_steps);
	g_free(routes);
}

guint routes_step_of_marker(const struct routes *routes, guint index)
{
	const struct code_map *map = routes->map;
	const struct level *level = level_of_frame(routes, map->marker_frames[index]);
	return level ? find_step(level, code_map_row_spot(map, index, level->frame)) : NO_STEP;
}

guint routes_step_of_node(const struct routes *routes, guint node, bool *is_own)
{
	const struct mapped_node *mapped = &routes->map->nodes[node];
	const struct level *level = level_of_frame(routes, mapped->frame);
	guint step =
		level ? find_step(level, code_map_row_spot(routes->map, mapped->row, level->frame))
		      : routes->frame_steps[mapped->frame];
	*is_own = level;
	if (step == NO_STEP || routes->steps[step].statement->kind == STATEMENT_ENTRY)
		return NO_STEP;
	/* clang gives a loop's branches the place of its keyword. */
	const struct statement *statement = routes->steps[step].statement;
	return statement->kind == STATEMENT_KEYWORD
		       ? routes_step_beside(routes, step, statement->test)
		       : step;
}

guint routes_step_beside(const struct routes *routes, guint beside, guint statement)
{
	return statement == NO_STATEMENT
		       ? NO_STEP
		       : routes->levels[routes->steps[beside].level].first_step + statement;
}

static void add_hidden_jumps(const struct routes *routes, const struct level *level, guint number,
			     GArray *list)
{
	const struct step *step = &routes->steps[number];
	const struct statement *statement = step->statement;
	bool is_macro = statement->may_be_macro && statement->kind != STATEMENT_TEST;
	bool is_likely = statement->hides_jump ||
			 (is_macro && !statement->has_call && statement->kind == STATEMENT_PLAIN) ||
			 (is_macro && step->has_branch && !statement->has_choice);
	if (statement->recurses) /* A tail call becomes a loop. */
		link_add(list, number, level->first_step + OUTLINE_ENTRY, COST_VANISHED);
	if (!is_likely && (!is_macro || step->has_call))
		return;
	guint cost = is_likely ? 0 : COST_HIDDEN_JUMP;
	for (guint i = 0; i < level->shape->statements->len; i++)
		if (i == OUTLINE_EXIT || i == statement->breaks_to ||
		    i == statement->continues_to || outline_statement(level->shape, i)->is_label)
			link_add(list, number, level->first_step + i, cost);
}

/* A compiler tests a loop's condition at its end, and drops the first test where it can foresee it.
 */
static void add_way_into_loop(const struct level *level, const struct outline_edge *edge,
			      GArray *list)
{
	const struct statement *test = outline_statement(level->shape, edge->from);
	if (level->shape->is_guess || test->kind != STATEMENT_TEST || test->loop != edge->from ||
	    test->may_be_macro || edge->to < edge->from || edge->to == test->breaks_to)
		return;
	/* Its keyword or its first clause comes right before it. */
	guint before = level->first_step + edge->from - 1;
	link_add(list, before == level->call ? level->rest : before, level->first_step + edge->to,
		 COST_DEAD);
}

static void link_level(const struct routes *routes, const struct level *level, GArray *list)
{
	for (guint i = 0; i < level->shape->edges->len; i++) {
		const struct outline_edge *edge =
			&g_array_index(level->shape->edges, struct outline_edge, i);
		guint from = level->first_step + edge->from;
		link_add(list, from == level->call ? level->rest : from,
			 level->first_step + edge->to, 0);
		add_way_into_loop(level, edge, list);
	}
	for (guint i = 0; i < level->shape->statements->len; i++)
		add_hidden_jumps(routes, level, level->first_step + i, list);
	if (level->call == NO_STEP)
		return;
	link_add(list, level->call, level[1].first_step + OUTLINE_ENTRY, 0);
	link_add(list, level[1].first_step + OUTLINE_EXIT, level->rest, 0);
	/* The call may be left out or repeated, by an operator or a macro. */
	const struct step *call = &routes->steps[level->call];
	if (call->statement->has_choice || call->has_branch || call->has_inlined_anchor)
		link_add(list, level->call, level->rest, call->has_branch ? 0 : COST_DEAD);
	link_add(list, level->rest, level->call, COST_HIDDEN_JUMP);
}

/* The step that always runs right before or after @step, by the direction of @links; or NO_STEP. */
static guint find_neighbour(const struct links *links, const struct links *opposite, guint step)
{
	if (links->firsts[step + 1] - links->firsts[step] != 1)
		return NO_STEP;
	guint other = links->ends[links->firsts[step]];
	return opposite->firsts[other + 1] - opposite->firsts[other] == 1 ? other : NO_STEP;
}

static bool has_trace(const struct step *step)
{
	return step->has_code || step->has_marker;
}

/* Marks the steps that always run together with one that has some trace. */
static bool *find_live_steps(const struct routes *routes)
{
	bool *is_live = g_new0(bool, routes->step_count);
	const struct links *both[] = { &routes->links, &routes->back_links };
	for (guint i = 0; i < routes->step_count; i++) {
		is_live[i] |= has_trace(&routes->steps[i]);
		for (int way = 0; has_trace(&routes->steps[i]) && way < 2; way++)
			for (guint other = find_neighbour(both[way], both[!way], i);
			     other != NO_STEP && !has_trace(&routes->steps[other]) &&
			     !is_live[other];
			     other = find_neighbour(both[way], both[!way], other))
				is_live[other] = true;
	}
	return is_live;
}

static guint trace_of(const struct step *step)
{
	const struct statement *statement = step->statement;
	if (step->has_branch)
		return statement->is_constant ? 0 : TRACE_BRANCH;
	if (statement->has_choice)
		return 0;
	if (step->has_call)
		return TRACE_CALL;
	if (step->has_inlined_anchor)
		return TRACE_BRANCH;
	return step->has_store ? TRACE_STORE : 0;
}

static void weigh_step(struct step *step, bool is_live, bool has_markers)
{
	const struct statement *statement = step->statement;
	if (statement->kind != STATEMENT_PLAIN && statement->kind != STATEMENT_TEST)
		return;
	step->is_live = is_live;
	step->trace = trace_of(step);
	if (!step->trace && !step->has_branch && (statement->has_call || statement->has_store))
		step->lost_trace = statement->has_call ? TRACE_CALL : TRACE_STORE;
	else if (!step->trace && statement->kind == STATEMENT_TEST && !statement->is_constant)
		step->lost_trace = TRACE_BRANCH;
	if (step->lost_trace & ~TRACE_BRANCH && !is_live)
		step->cost = COST_DEAD;
	else if (has_trace(step) || (has_markers && !statement->is_inert))
		step->cost = COST_VANISHED;
}

void routes_link(struct routes *routes)
{
	g_autoptr(GArray) list =
		g_array_sized_new(FALSE, FALSE, sizeof(struct link), routes->step_count * 2);
	link_add(list, STEP_START, routes->levels[0].first_step + OUTLINE_ENTRY, 0);
	for (guint i = 0; i < routes->level_count; i++)
		link_level(routes, &routes->levels[i], list);
	routes->links = links_new(list, routes->step_count, false);
	routes->back_links = links_new(list, routes->step_count, true);
	g_autofree bool *is_live = find_live_steps(routes);
	for (guint i = 0; i < routes->step_count; i++)
		weigh_step(&routes->steps[i], is_live[i], routes->map->body->has_markers);
	for (const struct level *level = routes->levels; level < routes_last_level(routes);
	     level++) {
		routes->steps[level->call].lost_trace = routes->steps[level->rest].lost_trace = 0;
		routes->steps[level->call].cost = routes->steps[level->rest].cost = 0;
	}
}

static guint count_copies(const struct routes *routes, const struct level *caller, guint step)
{
	const struct body *body = routes->map->body;
	guint count = 0;
	for (int i = caller->frame + 1; i < (int)body->frames->len; i++)
		count +=
			routes->frame_steps[i] == step &&
			parent_of(routes->map, i) == caller->frame &&
			frame_same_function(body_frame(body, i), body_frame(body, caller[1].frame));
	return count;
}

bool routes_lack_a_copy(const struct routes *routes, bool in_dead_code)
{
	const struct level *last = routes_last_level(routes);
	const char *name = die_name(&body_frame(routes->map->body, last->frame)->die);
	if (last == routes->levels || !name)
		return false;
	const struct level *caller = last - 1;
	guint hash = text_hash(0, name, strlen(name));
	for (guint i = 0, wanted = 0; i < caller->shape->calls->len; i++) {
		const struct outline_call *call =
			&g_array_index(caller->shape->calls, struct outline_call, i);
		guint number = caller->first_step + call->statement;
		const struct step *step = &routes->steps[number];
		bool follows_another = i && call[-1].statement == call->statement;
		wanted = (follows_another ? wanted : 0) + (call->name_hash == hash);
		if (call->name_hash != hash || step->has_call ||
		    (!in_dead_code && (!step->is_live || step->statement->has_choice)))
			continue;
		guint copies = count_copies(routes, caller, number);
		/* A macro such as assert() may drop its argument, and then leaves no code. */
		if (copies < wanted && (copies || step->has_code || !follows_another))
			return true;
	}
	return false;
}
