#include "dwarf/sites/line_starts.h"

#include "dwarf/sites/flow.h"

enum {
	JUMPS_MOST = 4
};

struct search {
	const struct body *body;
	const GArray *starts;
	GHashTable *last_rows; /* By address: the number of the last row there, plus one. */
	const struct line_start *from;
	bool met_same;
	bool met_other;
};

/* The statements of a function that the line calls are part of the line. */
static bool is_in_callee(const struct search *search, guint row)
{
	const struct body *body = search->body;
	int frame = search->from->frame;
	int owner = body_owner_of_row(body, row);
	if (owner < 0 || frame_same_function(body_frame(body, owner), body_frame(body, frame)))
		return false;
	for (guint i = (guint)frame + 1; i < body_frame(body, frame)->end; i++)
		if (frame_same_function(body_frame(body, (int)i), body_frame(body, owner)))
			return true;
	return false;
}

static enum flow_verdict visit_row(struct search *search, guint row)
{
	if (!(body_row(search->body, row)->flags & ROW_STATEMENT))
		return FLOW_GO_ON;
	for (guint i = 0; i < search->starts->len; i++) {
		const struct line_start *start =
			&g_array_index(search->starts, struct line_start, i);
		if (start->row == row && start->frame == search->from->frame) {
			search->met_same |= start != search->from;
			return FLOW_STOP;
		}
	}
	if (!search->body->has_markers || is_in_callee(search, row))
		return FLOW_GO_ON;
	search->met_other = true;
	return FLOW_STOP;
}

/* Goes back through the rows at @address that come before row @end. */
static enum flow_verdict visit_rows(struct search *search, uint64_t address, guint end)
{
	for (guint row = end; row-- && body_row(search->body, row)->address == address;)
		if (visit_row(search, row) == FLOW_STOP)
			return FLOW_STOP;
	return FLOW_GO_ON;
}

static enum flow_verdict visit_instruction(uint64_t address, void *data)
{
	struct search *search = data;
	return visit_rows(search, address,
			  GPOINTER_TO_UINT(g_hash_table_lookup(search->last_rows, &address)));
}

enum standing {
	STANDING_FIRST,
	STANDING_UNREACHED,
	STANDING_LATER,
	STANDING_PASSED, /* It only jumps to one that is first on other paths. */
};

static enum standing standing_of(struct search *search, const struct flow *flow,
				 const struct line_start *start)
{
	uint64_t address = body_row(search->body, start->row)->address;
	search->from = start;
	search->met_same = search->met_other = false;
	if (visit_rows(search, address, start->row) == FLOW_GO_ON &&
	    flow_walk_back(flow, address, visit_instruction, search))
		return STANDING_FIRST;
	if (search->met_other)
		return STANDING_FIRST;
	return search->met_same ? STANDING_LATER : STANDING_UNREACHED;
}

/* The row of the statement that follows @row with only jumps between; else G_MAXUINT. */
static guint next_statement(const struct search *search, const struct flow *flow, guint row)
{
	const struct body *body = search->body;
	uint64_t address = body_row(body, row++)->address;
	for (unsigned step = 0; address && step < JUMPS_MOST; step++) {
		for (; row < body->rows->len && body_row(body, row)->address == address; row++)
			if (body_row(body, row)->flags & ROW_STATEMENT)
				return row;
		address = flow_jump_target(flow, address);
		row = GPOINTER_TO_UINT(g_hash_table_lookup(search->last_rows, &address));
		while (row && body_row(body, row - 1)->address == address)
			row--;
	}
	return G_MAXUINT;
}

static void mark_passed(const struct search *search, const struct flow *flow,
			enum standing *standings)
{
	const struct line_start *all = (const void *)search->starts->data;
	for (guint i = 0; i < search->starts->len; i++) {
		if (all[i].frame < 0 || standings[i] != STANDING_FIRST)
			continue;
		guint next = next_statement(search, flow, all[i].row);
		for (guint k = 0; next != G_MAXUINT && k < search->starts->len; k++)
			if (k != i && all[k].row == next && all[k].frame == all[i].frame &&
			    standings[k] == STANDING_FIRST)
				standings[i] = STANDING_PASSED;
	}
}

/* Keeps the first row of each frame at an address. Returns whether a frame still has several. */
static bool drop_repeats(const struct body *body, GArray *starts)
{
	struct line_start *all = (void *)starts->data;
	bool several = false;
	guint kept = 0;
	for (guint i = 0; i < starts->len; i++) {
		bool repeats = false;
		bool shares_frame = false;
		for (guint k = 0; k < kept; k++) {
			shares_frame |= all[k].frame == all[i].frame && all[i].frame >= 0;
			repeats |= all[k].frame == all[i].frame &&
				   body_row(body, all[k].row)->address ==
					   body_row(body, all[i].row)->address;
		}
		several |= shares_frame && !repeats;
		if (!repeats)
			all[kept++] = all[i];
	}
	g_array_set_size(starts, kept);
	return several;
}

void line_starts_reduce(debug_info *info, struct body *body, GArray *starts)
{
	g_autoptr(GArray) every = g_array_copy(starts);
	const struct flow *flow = drop_repeats(body, starts) ? flow_of(info, body) : NULL;
	if (!flow)
		return;
	g_autoptr(GHashTable) last_rows = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (guint i = 0; i < body->rows->len; i++)
		g_hash_table_insert(last_rows, (void *)&body_row(body, i)->address,
				    GUINT_TO_POINTER(i + 1));
	struct search search = { body, every, last_rows };
	const struct line_start *all = (const void *)every->data;
	g_autofree enum standing *standings = g_new0(enum standing, every->len);
	g_autofree bool *has_first = g_new0(bool, body->frames->len);
	for (guint i = 0; i < every->len; i++) {
		standings[i] =
			all[i].frame < 0 ? STANDING_FIRST : standing_of(&search, flow, &all[i]);
		if (all[i].frame >= 0)
			has_first[all[i].frame] |= standings[i] == STANDING_FIRST;
	}
	mark_passed(&search, flow, standings);
	/* Landing pads and the kernel's patched branches are reached in ways that the code hides.
	 */
	g_array_set_size(starts, 0);
	for (enum standing wanted = STANDING_FIRST; wanted <= STANDING_LATER; wanted++) {
		for (guint i = 0; i < every->len; i++) {
			if (standings[i] != wanted ||
			    (wanted != STANDING_FIRST && has_first[all[i].frame]))
				continue;
			if (wanted != STANDING_FIRST)
				has_first[all[i].frame] = true;
			g_array_append_val(starts, all[i]);
		}
	}
	drop_repeats(body, starts);
}
