#include "dwarf/lines/line_places.h"

#include "dwarf/lines/cut.h"
#include "dwarf/lines/track_build.h"
#include "dwarf/sites/placing.h"

struct search {
	const struct line_query *query;
	const struct track *track;
	const struct code_map *map;
	struct line_steps steps;
	unsigned line; /* 0 for the entry. */
	bool conditions;
};

struct site site_of_row(const struct body *body, guint index, int frame, const char *path)
{
	const struct line_row *row = body_row(body, index);
	struct site site = { SITE_STATEMENT, row->address,
			     body->has_markers ? row->view : VIEW_LAST, body->function,
			     .position = { path, row->line } };
	if (frame >= 0)
		site.frame = body_frame(body, frame)->die;
	if (!frame && !row->view && row->address == body_frame(body, 0)->entry) {
		site.kind = SITE_ENTRY;
		site.view = 0;
	}
	return site;
}

static bool place_point(const struct search *search, guint number, struct placement *place)
{
	const struct point *point = &search->track->points[number];
	debug_info *info = search->query->info;
	const struct flow *flow = search->map->flow;
	if (point->kind == POINT_OUTSIDE)
		return false;
	if (point->kind == POINT_EDGE)
		return place_between(info, flow, point->node, point->next_node, place);
	return place_before(info, flow, point->node, place);
}

static bool can_hold_probe(guint point, void *data)
{
	const struct search *search = data;
	struct placement place;
	return place_point(search, point, &place) && (search->conditions || !place.condition.reg);
}

/* The row of a point for which the debug info describes the line's own moment; or G_MAXUINT. */
static guint own_row(const struct search *search, guint number)
{
	const struct point *point = &search->track->points[number];
	if (point->kind == POINT_OUTSIDE || point->kind == POINT_EDGE || point->step == NO_STEP ||
	    !line_has_step(search->track->routes, search->steps, point->step))
		return G_MAXUINT;
	if (point->kind == POINT_MARKER)
		return point->row;
	const struct mapped_node *node = &search->map->nodes[point->node];
	return !search->map->body->has_markers && search->track->roles[point->node].is_own &&
			       body_row(search->map->body, node->row)->line == search->line
		       ? node->row
		       : G_MAXUINT;
}

static bool is_own(guint point, void *data)
{
	return own_row(data, point) != G_MAXUINT;
}

/* The code of an inlined call is the line's too, though its variables may have moved on. An entry
 * has none but that of its function. */
static bool is_code_of_line(const struct search *search, guint number)
{
	const struct point *point = &search->track->points[number];
	if (point->kind != POINT_INSTRUCTION || search->map->body->has_markers)
		return false;
	if (search->line)
		return point->step != NO_STEP &&
		       line_has_step(search->track->routes, search->steps, point->step);
	return code_map_is_of_frame(search->map, point->node, search->track->frame) &&
	       !track_instruction(search->track, point->node)->is_padding;
}

static bool is_preferred(guint point, void *data)
{
	return is_own(point, data) || is_code_of_line(data, point);
}

/* Whether the line comes first in a block, and @edge leaves a branch of the test for that block. */
static bool enters_block(const struct search *search, const struct point *edge)
{
	const struct routes *routes = search->track->routes;
	const struct statement *statement = routes->steps[search->steps.first].statement;
	const struct node_role *role = &search->track->roles[edge->node];
	return edge->kind == POINT_EDGE && statement->is_first && role->is_own &&
	       role->step == routes_step_beside(routes, search->steps.first, statement->test) &&
	       track_instruction(search->track, edge->node)->kind == INSTRUCTION_BRANCH;
}

/* Goes on to the last point before paths part or meet: what runs on the way comes before the line.
 */
static guint last_in_run(struct search *search, guint number)
{
	const struct track *track = search->track;
	for (guint best = number;;) {
		struct nodes next = track_successors(track, number);
		if (track->points[number].is_anchor || next.count != 1 || is_own(best, search))
			return best;
		const struct point *point = &track->points[number];
		number = next.items[0];
		if (point->kind == POINT_EDGE &&
		    (point->next_node == NO_NODE ||
		     flow_predecessors(search->map->flow, point->next_node).count > 1))
			return best;
		if (can_hold_probe(number, search))
			best = number;
	}
}

/* The marker of the line that @number is, or that stands right where this edge leads; or NO_POINT.
 */
static guint find_own_marker(struct search *search, guint number)
{
	const struct track *track = search->track;
	if (track->points[number].kind == POINT_EDGE)
		number = track_successors(track, number).items[0];
	for (; track->points[number].kind == POINT_MARKER; number++)
		if (is_own(number, search))
			return number;
	return NO_POINT;
}

static struct site site_of_point(struct search *search, guint number)
{
	const struct body *body = search->map->body;
	const struct frame *frame = body_frame(body, search->track->frame);
	bool is_at_branch = enters_block(search, &search->track->points[number]);
	if (!is_at_branch && !is_preferred(number, search))
		number = last_in_run(search, number);
	const struct point *point = &search->track->points[number];
	struct site site = { SITE_STATEMENT, track_instruction(search->track, point->node)->address,
			     VIEW_LAST,	     body->function,
			     frame->die,     { frame->declared.path, search->line } };
	struct placement place = { 0 };
	place_point(search, number, &place); /* Each point of a cut can hold a probe. */
	guint marker = find_own_marker(search, number);
	if (marker != NO_POINT) {
		guint row = search->track->points[marker].row;
		site = site_of_row(body, row, body_frame_of_row(body, row), frame->declared.path);
	} else if (!is_at_branch && !is_preferred(number, search)) {
		site.address = place.address;
		site.lacks_values = true;
	} else if (is_own(number, search) && site.address == body_frame(body, 0)->entry) {
		site = site_of_row(body, own_row(search, number), search->track->frame,
				   frame->declared.path);
	}
	site_move(&site, &place);
	if (search->line) {
		site.position.line = search->line;
	} else {
		site.kind = SITE_ENTRY;
		site.frame = frame->die;
		site.position = frame->declared;
	}
	return site;
}

static GArray *find_cut(struct search *search, const enum passage *passages, bool conditions)
{
	for (int is_choosy = 1; is_choosy >= 0; is_choosy--) {
		struct cut_rules rules = { can_hold_probe, is_choosy ? is_preferred : NULL,
					   search };
		for (int tries = 0; tries <= conditions; tries++) {
			search->conditions = tries;
			GArray *cut = cut_find(search->track, passages, &rules);
			if (cut)
				return cut;
		}
	}
	return NULL;
}

static enum line_fit add_places(struct search *search, GArray *sites)
{
	g_autofree enum passage *passages = g_new(enum passage, search->track->hops->len + 1);
	enum line_fit fit = passages_find(search->track, search->steps, passages);
	if (fit != LINE_EXACT)
		return fit;
	g_autoptr(GArray) cut = find_cut(search, passages, search->query->conditions);
	if (!cut) {
		cut = search->query->conditions ? NULL : find_cut(search, passages, true);
		return cut ? LINE_NEEDS_CONDITION : LINE_SHARED;
	}
	for (guint i = 0; i < cut->len; i++) {
		struct site site = site_of_point(search, g_array_index(cut, guint, i));
		g_array_append_val(sites, site);
	}
	return LINE_EXACT;
}

static unsigned line_of(const outline *shape, guint number)
{
	return spot_line(outline_statement(shape, number)->start);
}

/* The statements that start on @line, or else the one that goes on there if all of it always runs.
 */
static bool find_statements(const outline *shape, unsigned line, struct line_steps *found)
{
	*found = (struct line_steps){ NO_STATEMENT };
	for (guint i = MAX(spots_seek(shape->starts, spot_at(line, 0)), 2) - 1;
	     i < shape->starts->len; i++) {
		guint number = g_array_index(shape->numbers, guint, i);
		const struct statement *statement = outline_statement(shape, number);
		if (line_of(shape, number) > line)
			break;
		if (line_of(shape, number) == line)
			*found = (struct line_steps){ MIN(found->first, number), number };
		else if (line <= spot_line(statement->end) && !shape->is_guess &&
			 !statement->has_choice)
			found->last = number;
	}
	if (found->first == NO_STATEMENT && found->last)
		found->first = found->last;
	return found->first != NO_STATEMENT;
}

static bool has_row(const struct code_map *map, int frame, unsigned line)
{
	for (guint i = 0; i < map->body->rows->len; i++)
		if (body_row(map->body, i)->line == line &&
		    body_row(map->body, i)->flags & ROW_STATEMENT &&
		    code_map_row_spot(map, i, frame))
			return true;
	return false;
}

static bool start_search(const struct line_query *query, struct body *body, int frame,
			 struct search *search)
{
	struct code_map *map = code_map_of(query->info, body);
	const struct track *track = map ? track_of(map, &query->reader, map->wholes[frame]) : NULL;
	if (!track)
		return false;
	guint first_step = routes_last_level(track->routes)->first_step;
	search->steps.first += first_step;
	search->steps.last += first_step;
	search->query = query;
	search->track = track;
	search->map = map;
	return true;
}

enum line_fit line_places_add(const struct line_query *query, struct body *body, int frame,
			      unsigned line, GArray *sites)
{
	struct code_map *map = code_map_of(query->info, body);
	const outline *shape = map ? code_map_outline(map, &query->reader, frame) : NULL;
	struct search search = { .line = line };
	if (!shape || !find_statements(shape, line, &search.steps))
		return LINE_UNFOLLOWED;
	const struct statement *last = outline_statement(shape, search.steps.last);
	if ((last->is_inert || line_of(shape, search.steps.last) != line) &&
	    !has_row(map, frame, line))
		return LINE_UNFOLLOWED;
	return start_search(query, body, frame, &search) ? add_places(&search, sites)
							 : LINE_UNFOLLOWED;
}

enum line_fit entry_places_add(const struct line_query *query, struct body *body, int frame,
			       GArray *sites)
{
	struct search search = { .steps = { OUTLINE_ENTRY, OUTLINE_ENTRY } };
	return start_search(query, body, frame, &search) ? add_places(&search, sites)
							 : LINE_UNFOLLOWED;
}

bool copy_may_lack_a_sibling(const struct line_query *query, struct code_map *map, int frame)
{
	const struct track *track = track_of(map, &query->reader, frame);
	return track && routes_lack_a_copy(track->routes, true);
}

bool copy_may_lack_a_call(const struct line_query *query, struct code_map *map, int frame)
{
	const struct track *track = track_of(map, &query->reader, frame);
	if (!track || routes_last_level(track->routes)->shape->is_guess)
		return true;
	const struct routes *routes = track->routes;
	for (guint i = 0; i < routes->step_count; i++)
		if (routes->steps[i].level == routes->level_count - 1 &&
		    routes->steps[i].lost_trace == TRACE_CALL)
			return true;
	return false;
}

void line_places_list(const struct line_query *query, struct body *body, int frame, GArray *lines)
{
	struct code_map *map = code_map_of(query->info, body);
	const outline *shape = map ? code_map_outline(map, &query->reader, frame) : NULL;
	for (guint i = 1; shape && i < shape->numbers->len; i++) {
		unsigned line = line_of(shape, g_array_index(shape->numbers, guint, i));
		g_array_append_val(lines, line);
	}
}
