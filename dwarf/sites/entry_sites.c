#include "dwarf/sites/entry_sites.h"

#include "dwarf/sites/body.h"
#include "dwarf/sites/coroutine.h"
#include "dwarf/sites/flow.h"

static bool same_position(struct source_position a, struct source_position b)
{
	return a.line == b.line && !g_strcmp0(a.path, b.path);
}

/* GCC splits a function, and may then inline the part into the head, as if it called itself. */
static bool is_part_inlined_back(const struct site *site)
{
	uint64_t call_line = die_number(&site->frame, DW_AT_call_line, 0);
	if (call_line && call_line != site->position.line)
		return false;
	uint64_t call_column = die_number(&site->frame, DW_AT_call_column, 0);
	if (call_column && call_column != die_number(&site->frame, DW_AT_decl_column, call_column))
		return false;
	g_autoptr(GArray) frames = site_frames(site);
	if (!frames || frames->len < 2)
		return false;
	struct die own = die_abstract(&site->frame);
	struct die outer = die_abstract(&g_array_index(frames, struct die, frames->len - 2));
	return die_equal(&own, &outer);
}

static bool is_entry(debug_info *info, const struct site *site, bool some_are_named)
{
	if (site_is_inlined(site))
		return !is_part_inlined_back(site);
	/* A weak function that was overridden keeps its code and loses its symbol. */
	const char *symbol = symbol_starting_at(debug_info_symbols(info), site->address);
	return symbol ? !symbol_is_piece(debug_info_symbols(info), symbol)
		      : !some_are_named || !die_number(&site->frame, DW_AT_external, 0);
}

/* `delete` calls a wrapper, which runs the destructor proper and then frees the object. */
static bool is_deleting_wrapper(debug_info *info, const struct site *site,
				const struct site *others, guint count)
{
	const char *symbol = site_is_inlined(site) || count < 2
				     ? NULL
				     : symbol_starting_at(debug_info_symbols(info), site->address);
	if (!symbol || !g_str_has_prefix(symbol, "_Z") || !g_str_has_suffix(symbol, "D0Ev"))
		return false;
	for (guint i = 0; i < count; i++)
		if (site_is_inlined(&others[i]) && die_equal(&others[i].function, &site->function))
			return true;
	/* An inlined destructor without code leaves no other site, and only the call that frees. */
	const struct flow *flow = flow_of(info, debug_info_body(info, &site->function));
	return flow && flow_call_count(flow) > 1;
}

static bool starts_instance(const struct site *instances, guint count, const struct line_row *row)
{
	for (guint i = 0; i < count; i++)
		if (instances[i].address == row->address &&
		    (instances[i].view == row->view || instances[i].view == VIEW_LAST ||
		     !row->view))
			return true;
	return false;
}

/* In a function that a macro wrote, every statement has the position of the declaration. */
static bool next_statement_differs(const GArray *rows, guint index)
{
	enum {
		ROWS_AHEAD_MOST = 64
	};
	const struct line_row *all = (const void *)rows->data;
	for (guint i = index + 1; i < MIN(rows->len, index + ROWS_AHEAD_MOST); i++)
		if (all[i].flags & ROW_STATEMENT && all[i].file == all[index].file)
			return all[i].line > all[index].line || (all[i].line == all[index].line &&
								 all[i].column > all[index].column);
	return false;
}

static void add_repeated_entry(debug_info *info, const struct site *instances, guint count,
			       const struct line_row *row, GArray *sites)
{
	struct site site = { SITE_ENTRY, row->address, row->view, .position = instances->position };
	if (!debug_info_function_at(info, row->address, &site.function) ||
	    site.function.unit != instances->function.unit)
		return;
	const struct body *body = debug_info_body(info, &site.function);
	guint index = 0;
	while (index < body->rows->len && memcmp(body_row(body, index), row, sizeof(*row)) != 0)
		index++;
	int frame = index < body->rows->len ? body_frame_of_row(body, index) : 0;
	if (frame >= 0)
		site.frame = body_frame(body, frame)->die;
	for (guint i = 0; frame && i < count; i++) {
		if (frame < 0 ? die_equal(&instances[i].function, &site.function)
			      : die_equal(&instances[i].frame, &site.frame) &&
					!is_part_inlined_back(&site)) {
			g_array_append_val(sites, site);
			return;
		}
	}
}

/*
 * When GCC unrolls or threads the code around an inlined call, the copy gets several entries and
 * DWARF can name only one. The line table has a marker for each, at the position of the function's
 * name. @instances are those of one function in one unit.
 */
static void add_repeated_entries(debug_info *info, const struct site *instances, guint count,
				 GArray *sites)
{
	struct unit *unit = instances->function.unit;
	const struct site *inlined = NULL;
	struct attribute view;
	for (guint i = 0; i < count && !inlined; i++)
		if (site_is_inlined(&instances[i]) &&
		    die_own_attribute(&instances[i].frame, DW_AT_GNU_entry_view, &view))
			inlined = &instances[i];
	uint64_t column = inlined ? die_number(&inlined->frame, DW_AT_decl_column, 0) : 0;
	if (!column || !inlined->position.path)
		return;

	g_autoptr(GArray) rows = unit_lines(unit);
	g_autoptr(GArray) repeats = g_array_new(FALSE, FALSE, sizeof(struct line_row));
	bool marks_only_entries = false;
	for (guint i = 0; i < rows->len; i++) {
		const struct line_row *row = &g_array_index(rows, struct line_row, i);
		if (row->line != inlined->position.line || row->column != column ||
		    !(row->flags & ROW_STATEMENT) ||
		    !unit_file_is(unit, row->file, inlined->position.path))
			continue;
		marks_only_entries |=
			next_statement_differs(rows, i) && starts_instance(instances, count, row);
		if (!starts_instance(instances, count, row))
			g_array_append_val(repeats, *row);
	}
	for (guint i = 0; marks_only_entries && i < repeats->len; i++)
		add_repeated_entry(info, instances, count,
				   &g_array_index(repeats, struct line_row, i), sites);
}

static int compare_by_function(const void *left, const void *right)
{
	const struct site *a = left;
	const struct site *b = right;
	if (a->function.unit != b->function.unit)
		return a->function.unit->number < b->function.unit->number ? -1 : 1;
	if (a->position.line != b->position.line)
		return a->position.line < b->position.line ? -1 : 1;
	return g_strcmp0(a->position.path, b->position.path);
}

GArray *entry_sites_find(debug_info *info, const GArray *instances)
{
	GArray *sites = site_array_new();
	g_autoptr(GArray) sorted = site_array_new();
	for (guint i = 0; i < instances->len; i++)
		if (!site_resumes_coroutine(info, &g_array_index(instances, struct site, i)))
			g_array_append_val(sorted, g_array_index(instances, struct site, i));
	g_array_sort(sorted, compare_by_function);
	const struct site *all = (const void *)sorted->data;
	bool some_are_named = false;
	for (guint i = 0; i < sorted->len && !some_are_named; i++)
		some_are_named = !site_is_inlined(&all[i]) &&
				 symbol_starting_at(debug_info_symbols(info), all[i].address);
	for (guint start = 0, end = 0; start < sorted->len; start = end) {
		while (end < sorted->len && all[end].function.unit == all[start].function.unit &&
		       same_position(all[end].position, all[start].position))
			end++;
		for (guint i = start; i < end; i++)
			if (is_entry(info, &all[i], some_are_named) &&
			    !is_deleting_wrapper(info, &all[i], &all[start], end - start))
				g_array_append_val(sites, all[i]);
		add_repeated_entries(info, &all[start], end - start, sites);
		debug_info_shed_pages(info);
	}
	if (!sites->len)
		g_array_append_vals(sites, instances->data, instances->len);
	site_array_sort(sites);
	return sites;
}

bool function_looks_unoptimized(const struct die *function)
{
	struct attribute attribute;
	if (unit_was_optimized(function->unit) || function->unit->language == DW_LANG_Go ||
	    (!unit_is_from_gcc(function->unit) &&
	     (die_own_attribute(function, DW_AT_call_all_calls, &attribute) ||
	      die_own_attribute(function, DW_AT_GNU_all_call_sites, &attribute))))
		return false;
	bool has_slot = false;
	struct die child;
	for (bool more = die_child(function, &child); more; more = die_next(&child)) {
		if (!die_own_attribute(&child, DW_AT_location, &attribute))
			continue;
		if (!form_is_block(attribute.value.form))
			return false;
		struct reader reader = reader_start(attribute.value.block, 0);
		unsigned op = reader_u8(&reader);
		has_slot |= op == DW_OP_fbreg || (op >= DW_OP_breg0 && op <= DW_OP_breg31);
	}
	return has_slot;
}

static const struct line_row *prologue_end(const struct body *body, uint64_t entry)
{
	const struct line_row *second = NULL;
	for (guint i = 0; i < body->rows->len; i++) {
		const struct line_row *row = body_row(body, i);
		if (row->flags & ROW_PROLOGUE_END)
			return row;
		if (!second && i && row->address >= entry && row->flags & ROW_STATEMENT)
			second = row;
	}
	return body->has_markers || !unit_is_from_gcc(body->function.unit) ? NULL : second;
}

static void move_past_prologue(debug_info *info, struct site *site)
{
	struct body *body = debug_info_body(info, &site->function);
	const struct line_row *end = prologue_end(body, site->address);
	if (!end || end->address <= site->address)
		return;
	const struct flow *flow = flow_of(info, body);
	if (!flow || flow_last_jump_back(flow, end->address))
		return;
	site->address = end->address;
	site->view = VIEW_LAST;
}

bool site_is_in_prologue(debug_info *info, const struct site *site)
{
	if (!site->function.unit || !function_looks_unoptimized(&site->function))
		return false;
	const struct body *body = debug_info_body(info, &site->function);
	const struct line_row *end = prologue_end(body, body_frame(body, 0)->entry);
	return end && site->address >= body_frame(body, 0)->entry && site->address < end->address;
}

static bool is_at_function_entry(const struct site *site)
{
	return site->kind == SITE_ENTRY && site->frame.unit && !site_is_inlined(site) &&
	       !site->view;
}

void site_skip_prologue(debug_info *info, struct site *site)
{
	if (is_at_function_entry(site) && function_looks_unoptimized(&site->function))
		move_past_prologue(info, site);
}
