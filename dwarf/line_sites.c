#include "dwarf/line_sites.h"

#include "dwarf/body.h"
#include "dwarf/entry_sites.h"
#include "dwarf/line_starts.h"

struct lines {
	debug_info *info;
	const line_source *source;
	unsigned first;
	unsigned last;
	/* Called for each statement row that is wanted, and then for the function that they are in.
	 */
	void (*row)(struct lines *lines, const struct body *body, guint index);
	void (*body_done)(struct lines *lines, struct body *body);
	GArray *rows;
	GArray *found;
	bool (*usable)(const struct site *site, void *data);
	void *data;
	GHashTable *doubtful;
};

static bool row_is_wanted(const struct lines *lines, struct unit *unit, const struct line_row *row)
{
	return row->line >= lines->first && row->line <= lines->last &&
	       row->flags & ROW_STATEMENT && unit_file_is(unit, row->file, lines->source->path);
}

static bool is_instance(const line_source *source, const struct die *frame)
{
	for (guint i = 0; i < source->instances->len; i++)
		if (die_equal(&g_array_index(source->instances, struct site, i).frame, frame))
			return true;
	return false;
}

/* A line counted from a function's start may lie past its end, in the next one. */
static bool row_is_in_function(const struct lines *lines, const struct body *body, guint index)
{
	const line_source *source = lines->source;
	if (!source->declared)
		return true;
	int owner = body_owner_of_row(body, index);
	unsigned declared = owner < 0 ? 0 : body_frame(body, owner)->declared.line;
	if (owner < 0 || (declared && declared != source->declared))
		return false;
	int frame = body_frame_of_row(body, index);
	return is_instance(source, &body_frame(body, frame < 0 ? owner : frame)->die);
}

static bool holds_instance(const line_source *source, const struct die *function)
{
	for (guint i = 0; i < source->instances->len; i++)
		if (die_equal(&g_array_index(source->instances, struct site, i).function, function))
			return true;
	return !source->declared;
}

static void visit_unit(struct lines *lines, struct unit *unit)
{
	g_autoptr(GArray) rows = unit_lines(unit);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < rows->len; i++) {
		const struct line_row *row = &g_array_index(rows, struct line_row, i);
		struct die function;
		if (!row_is_wanted(lines, unit, row) ||
		    !debug_info_function_at(lines->info, row->address, &function) ||
		    function.unit != unit ||
		    !g_hash_table_add(seen, GUINT_TO_POINTER(function.offset)) ||
		    !holds_instance(lines->source, &function))
			continue;
		struct body *body = debug_info_body(lines->info, &function);
		for (guint own = 0; own < body->rows->len; own++)
			if (row_is_wanted(lines, unit, body_row(body, own)) &&
			    row_is_in_function(lines, body, own))
				lines->row(lines, body, own);
		if (lines->body_done)
			lines->body_done(lines, body);
	}
}

static void visit_units(struct lines *lines)
{
	for (guint i = 0; i < lines->source->units->len; i++) {
		visit_unit(lines, lines->source->units->pdata[i]);
		debug_info_shed_pages(lines->info);
	}
}

static void collect_row(struct lines *lines, const struct body *body, guint index)
{
	struct line_start start = { index, body_frame_of_row(body, index) };
	g_array_append_val(lines->rows, start);
}

static struct site site_of(const struct lines *lines, const struct body *body,
			   const struct line_start *start)
{
	const struct line_row *row = body_row(body, start->row);
	struct site site = { SITE_STATEMENT, row->address,
			     body->has_markers ? row->view : VIEW_LAST, body->function,
			     .position = { lines->source->path, row->line } };
	if (start->frame >= 0)
		site.frame = body_frame(body, start->frame)->die;
	if (!start->frame && !row->view && row->address == body_frame(body, 0)->entry) {
		site.kind = SITE_ENTRY;
		site.view = 0;
	}
	return site;
}

static void add_sites(struct lines *lines, struct body *body)
{
	line_starts_reduce(lines->info, body, lines->rows);
	for (guint i = 0; i < lines->rows->len; i++) {
		struct site site =
			site_of(lines, body, &g_array_index(lines->rows, struct line_start, i));
		g_array_append_val(lines->found, site);
	}
	g_array_set_size(lines->rows, 0);
}

static bool declares(const line_source *source, const struct site *instance)
{
	return source->declared || !name_is_closure(die_name(&instance->frame));
}

void line_sites_add(debug_info *info, const line_source *source, unsigned line, GArray *sites)
{
	g_autoptr(GArray) declared = site_array_new();
	for (guint i = 0; i < source->instances->len; i++) {
		const struct site *instance = &g_array_index(source->instances, struct site, i);
		if (instance->position.line == line && declares(source, instance))
			g_array_append_val(declared, *instance);
	}
	if (declared->len) {
		g_autoptr(GArray) entries = entry_sites_find(info, declared);
		g_array_append_vals(sites, entries->data, entries->len);
		return;
	}
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct line_start));
	visit_units(
		&(struct lines){ info, source, line, line, collect_row, add_sites, rows, sites });
}

/* Which of a line's rows are its sites matters only if some of them are not usable. */
static void collect_line(struct lines *lines, const struct body *body, guint index)
{
	unsigned line = body_row(body, index)->line;
	g_array_append_val(lines->found, line);
	if (!lines->usable)
		return;
	struct site site =
		site_of(lines, body, &(struct line_start){ index, body_frame_of_row(body, index) });
	if (!lines->usable(&site, lines->data))
		g_hash_table_add(lines->doubtful, GUINT_TO_POINTER(line));
}

static bool line_is_usable(const struct lines *lines, unsigned line)
{
	if (!lines->usable || !g_hash_table_contains(lines->doubtful, GUINT_TO_POINTER(line)))
		return true;
	g_autoptr(GArray) sites = site_array_new();
	line_sites_add(lines->info, lines->source, line, sites);
	for (guint i = 0; i < sites->len; i++)
		if (lines->usable(&g_array_index(sites, struct site, i), lines->data))
			return true;
	return false;
}

static int compare_lines(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left;
	unsigned b = *(const unsigned *)right;
	return (a > b) - (a < b);
}

GArray *line_source_usable_lines(debug_info *info, const line_source *source, unsigned first,
				 unsigned last, bool (*usable)(const struct site *site, void *data),
				 void *data)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(unsigned));
	g_autoptr(GHashTable) doubtful = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < source->instances->len; i++) {
		const struct site *instance = &g_array_index(source->instances, struct site, i);
		unsigned line = instance->position.line;
		if (line < first || line > last || !declares(source, instance))
			continue;
		g_array_append_val(found, line);
		if (usable && !usable(instance, data))
			g_hash_table_add(doubtful, GUINT_TO_POINTER(line));
	}
	struct lines lines = { info,	       source, MAX(first, 1), last,    collect_line,
			       .found = found, usable, data,	      doubtful };
	visit_units(&lines);
	g_array_sort(found, compare_lines);
	const unsigned *all = (const void *)found->data;
	GArray *kept = g_array_new(FALSE, FALSE, sizeof(unsigned));
	for (guint i = 0; i < found->len; i++)
		if ((!i || all[i - 1] != all[i]) && line_is_usable(&lines, all[i]))
			g_array_append_val(kept, all[i]);
	return kept;
}

GArray *line_source_lines(debug_info *info, const line_source *source, unsigned first,
			  unsigned last)
{
	return line_source_usable_lines(info, source, first, last, NULL, NULL);
}

unsigned line_source_last_line(debug_info *info, const line_source *source)
{
	enum {
		INSTANCES_READ_MOST = 8
	};
	unsigned last = source->declared;
	for (guint i = 0; i < MIN(source->instances->len, INSTANCES_READ_MOST); i++) {
		const struct site *instance = &g_array_index(source->instances, struct site, i);
		const struct body *body = debug_info_body(info, &instance->function);
		for (guint row = 0; row < body->rows->len; row++) {
			if (body_row(body, row)->line <= last ||
			    !unit_file_is(instance->function.unit, body_row(body, row)->file,
					  source->path))
				continue;
			int frame = body_frame_at(body, body_row(body, row)->address);
			int owner = body_owner_of_row(body, row);
			if (owner >= 0 &&
			    body_frame(body, owner)->declared.line == source->declared &&
			    die_equal(&body_frame(body, frame)->die, &instance->frame))
				last = body_row(body, row)->line;
		}
	}
	return last;
}
