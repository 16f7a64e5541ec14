#include "dwarf/sites/body.h"

#include "code/fragment.h"
#include "dwarf/read/lists.h"

enum {
	RANGES_MOST = 1024,
	FRAME_RANGES_MOST = 1 << 22 /* In all. Only frames that share one list come near it. */
};

bool name_is_closure(const char *name)
{
	return name && (g_str_has_prefix(name, "operator()") || *name == '{');
}

/* GCC gives a lambda's position only to the class that it makes for it. */
static struct source_position position_of_closure(const struct die *die)
{
	struct die declaration = *die;
	for (unsigned i = 0; i < DIE_ORIGINS_MOST && die_origin(&declaration, &declaration);)
		i++;
	struct die root;
	g_autoptr(GArray) path =
		unit_root(declaration.unit, &root) ? die_path(&root, declaration.offset) : NULL;
	if (!path || path->len < 2)
		return (struct source_position){ 0 };
	return die_declared_at(&g_array_index(path, struct die, path->len - 2));
}

static void add_ranges(GArray *ranges, struct frame *frame)
{
	frame->first_range = ranges->len;
	struct list_entry range;
	for (struct list_walk walk = die_ranges(&frame->die);
	     ranges->len < FRAME_RANGES_MOST && list_next(&walk, &range);)
		g_array_append_vals(ranges, &(struct frame_range){ range.low, range.high }, 1);
	frame->range_count = ranges->len - frame->first_range;
}

static bool frame_has_address(const struct body *body, const struct frame *frame, uint64_t address)
{
	for (guint i = 0; i < frame->range_count; i++) {
		const struct frame_range *range =
			&g_array_index(body->ranges, struct frame_range, frame->first_range + i);
		if (range->low <= address && address < range->high)
			return true;
	}
	return false;
}

static void add_frames(struct body *body, const struct die *die, int parent, unsigned depth)
{
	GArray *frames = body->frames;
	guint own = frames->len;
	bool is_frame = !depth || die_tag(die) == DW_TAG_inlined_subroutine;
	if (is_frame) {
		struct frame frame = { *die, parent, .declared = die_declared_at(die) };
		frame.is_closure = !unit_is_c(die->unit) && name_is_closure(die_name(die));
		if (frame.is_closure && !frame.declared.path)
			frame.declared = position_of_closure(die);
		frame.has_entry = die_entry(die, &frame.entry, &frame.entry_view);
		add_ranges(body->ranges, &frame);
		g_array_append_val(frames, frame);
	}
	struct die child;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(die, &child); more;
	     more = die_next(&child))
		if (die_is_block(&child) || die_tag(&child) == DW_TAG_inlined_subroutine)
			add_frames(body, &child, is_frame ? (int)own : parent, depth + 1);
	if (is_frame)
		g_array_index(frames, struct frame, own).end = frames->len;
}

static void add_rows(struct body *body, const GArray *all, const struct list_entry *range)
{
	guint start = body->rows->len;
	const struct line_row *rows = (const void *)all->data;
	for (guint i = 0; i < all->len; i++) {
		if (rows[i].address < range->low || rows[i].address >= range->high ||
		    rows[i].flags & ROW_SEQUENCE_END)
			continue;
		const struct line_row *last =
			body->rows->len > start ? body_row(body, body->rows->len - 1) : NULL;
		/* View 0 starts a function, even where the one before ends in a row without code.
		 */
		if (last && last->address == range->low && rows[i].address == range->low &&
		    !rows[i].view)
			g_array_set_size(body->rows, start);
		else if (last && rows[i].address < last->address)
			return;
		else if (last && last->address == rows[i].address && last->flags & ROW_STATEMENT &&
			 !(rows[i].flags & ROW_STATEMENT))
			body->has_markers = true;
		g_array_append_val(body->rows, rows[i]);
	}
}

/*
 * A marker has no code, so most share their address with the next row. Without markers, few rows
 * do but those of the entry.
 */
static bool rows_look_like_markers(const struct body *body)
{
	guint statements = 0;
	guint shared = 0;
	for (guint i = 0; i + 1 < body->rows->len; i++) {
		const struct line_row *row = body_row(body, i);
		if (row->flags & ROW_STATEMENT && row->address != body_row(body, 0)->address) {
			statements++;
			shared += body_row(body, i + 1)->address == row->address;
		}
	}
	return shared * 4 >= statements;
}

static struct body *body_new(const struct die *function)
{
	struct body *body = g_new(struct body, 1);
	*body = (struct body){ *function, g_array_new(FALSE, FALSE, sizeof(struct frame)),
			       g_array_new(FALSE, FALSE, sizeof(struct frame_range)),
			       g_array_new(FALSE, FALSE, sizeof(struct line_row)) };
	add_frames(body, function, FRAME_UNKNOWN, 0);
	g_autoptr(GArray) all = unit_lines(function->unit);
	struct list_entry range;
	struct list_walk walk = die_ranges(function);
	for (unsigned i = 0; i < RANGES_MOST && list_next(&walk, &range); i++)
		add_rows(body, all, &range);
	body->has_markers = unit_is_from_gcc(function->unit) &&
			    (body->has_markers || unit_was_optimized(function->unit));
	/* Link-time optimization may lose them. */
	if (body->has_markers && g_str_has_prefix(function->unit->producer, "GNU GIMPLE"))
		body->has_markers = rows_look_like_markers(body);
	return body;
}

static void body_free(struct body *body)
{
	if (!body)
		return;
	g_array_unref(body->frames);
	g_array_unref(body->ranges);
	g_array_unref(body->rows);
	g_clear_pointer(&body->map, body->free_map);
	g_clear_pointer(&body->flow, body->free_flow);
	g_free(body);
}

bool function_entry(debug_info *info, const struct die *function, uint64_t *address)
{
	uint64_t entry;
	uint32_t view;
	if (!function->unit || !die_entry(function, &entry, &view))
		return false;
	const symbol_table *symbols = debug_info_symbols(info);
	struct list_entry range;
	for (struct list_walk walk = die_ranges(function);
	     symbol_is_fragment(symbols, symbol_starting_at(symbols, entry)) &&
	     list_next(&walk, &range);)
		entry = range.low;
	*address = entry;
	return true;
}

struct body *debug_info_body(debug_info *info, const struct die *function)
{
	struct kept_body *kept = debug_info_kept_body(info);
	if (!kept->body || !die_equal(&kept->body->function, function)) {
		body_free(kept->body);
		*kept = (struct kept_body){ body_new(function), body_free };
		function_entry(info, function,
			       &g_array_index(kept->body->frames, struct frame, 0).entry);
	}
	return kept->body;
}

/* clang describes the calls of a function only when it optimizes. */
bool body_is_optimized(const struct body *body)
{
	const struct die *function = &body->function;
	struct attribute attribute;
	return body->has_markers || unit_was_optimized(function->unit) ||
	       (!unit_is_from_gcc(function->unit) &&
		(die_own_attribute(function, DW_AT_call_all_calls, &attribute) ||
		 die_own_attribute(function, DW_AT_GNU_all_call_sites, &attribute)));
}

int body_frame_at(const struct body *body, uint64_t address)
{
	int found = 0;
	for (guint i = 1; i < body_frame(body, found)->end;) {
		if (frame_has_address(body, body_frame(body, (int)i), address))
			found = (int)i++;
		else
			i = body_frame(body, (int)i)->end;
	}
	return found;
}

bool frame_same_function(const struct frame *a, const struct frame *b)
{
	return a->declared.line == b->declared.line &&
	       !g_strcmp0(a->declared.path, b->declared.path);
}

/* The function of @path that is declared last among those at or before @line. */
static int owner_before(const struct body *body, const char *path, unsigned line, bool closures)
{
	int owner = FRAME_UNKNOWN;
	for (guint i = 0; path && i < body->frames->len; i++) {
		const struct frame *frame = body_frame(body, (int)i);
		if (frame->declared.line <= line && (closures || !frame->is_closure) &&
		    (owner < 0 || frame->declared.line > body_frame(body, owner)->declared.line) &&
		    !g_strcmp0(frame->declared.path, path))
			owner = (int)i;
	}
	return owner;
}

static bool is_before(const struct line_row *a, const struct line_row *b)
{
	return a->line < b->line || (a->line == b->line && a->column <= b->column);
}

/*
 * The copy of @owner's function that was entered last before row @index, if its statements have
 * run forward from there to that row. Markers keep their order where instructions do not.
 */
static int copy_in_progress(const struct body *body, const struct frame *owner, guint index)
{
	const struct line_row *later = body_row(body, index);
	for (guint i = index + 1; i--;) {
		const struct line_row *row = body_row(body, i);
		if (row->address > later->address)
			break;
		if (!(row->flags & ROW_STATEMENT) || row->file != later->file)
			continue;
		int other = owner_before(body, owner->declared.path, row->line, owner->is_closure);
		if (other < 0 || !frame_same_function(body_frame(body, other), owner))
			continue;
		if (!is_before(row, later))
			break;
		later = row;
		for (guint f = 0; f < body->frames->len; f++) {
			const struct frame *frame = body_frame(body, (int)f);
			if (frame->has_entry && frame->entry == row->address &&
			    frame->entry_view == row->view && frame_same_function(frame, owner))
				return (int)f;
		}
	}
	return FRAME_UNKNOWN;
}

/* Which copy of the function @owner the marker in row @index belongs to. */
static int copy_of_row(const struct body *body, const struct frame *owner, guint index)
{
	const struct line_row *row = body_row(body, index);
	int holder = FRAME_UNKNOWN;
	int only = FRAME_UNKNOWN;
	unsigned copies = 0;
	for (guint i = 0; i < body->frames->len; i++) {
		const struct frame *frame = body_frame(body, (int)i);
		if (!frame_same_function(frame, owner))
			continue;
		only = (int)i;
		copies++;
		bool not_entered = frame->has_entry && frame->entry == row->address &&
				   frame->entry_view > row->view && frame->entry_view != VIEW_LAST;
		if (!not_entered && frame_has_address(body, frame, row->address))
			holder = (int)i;
	}
	if (copies == 1 && !owner->is_closure)
		return only;
	int running = copy_in_progress(body, owner, index);
	if (running < 0 || running == holder)
		return holder;
	const struct frame *frame = body_frame(body, running);
	if (frame->entry == row->address ||
	    (holder >= 0 && holder < running && body_frame(body, holder)->end > (guint)running &&
	     frame_has_address(body, frame, row->address - 1)))
		return owner->is_closure && holder < 0 && row->line > frame->declared.line
			       ? FRAME_UNKNOWN
			       : running;
	/* An instruction of an inner copy was moved to where the outer one has a statement. */
	if (holder > running && frame->end > (guint)holder)
		return body_frame(body, holder)->entry > row->address ? running : holder;
	if (holder >= 0 || owner->is_closure)
		return FRAME_UNKNOWN;
	return running;
}

int body_owner_of_row(const struct body *body, guint index)
{
	const struct line_row *row = body_row(body, index);
	if (!body->has_markers)
		return body_frame_at(body, row->address);
	const char *path = unit_file(body->function.unit, row->file);
	int owner = owner_before(body, path, row->line, true);
	while (owner >= 0 && body_frame(body, owner)->is_closure) {
		const struct frame *closure = body_frame(body, owner);
		if (copy_of_row(body, closure, index) >= 0)
			return owner;
		int same_line = owner_before(body, path, closure->declared.line, false);
		if (same_line >= 0 &&
		    body_frame(body, same_line)->declared.line == closure->declared.line)
			return same_line;
		owner = closure->declared.line
				? owner_before(body, path, closure->declared.line - 1, true)
				: FRAME_UNKNOWN;
	}
	return owner;
}

int body_frame_of_row(const struct body *body, guint index)
{
	int owner = body_owner_of_row(body, index);
	if (!body->has_markers)
		return owner;
	/* Statements that a function takes from another file, through #include or #line. */
	if (owner < 0)
		return body_frame_at(body, body_row(body, index)->address) ? FRAME_UNKNOWN : 0;
	return copy_of_row(body, body_frame(body, owner), index);
}
