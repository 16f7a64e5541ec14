#include "dwarf/sites/line_sites.h"

#include "dwarf/sites/entry_sites.h"
#include "dwarf/sites/inlined_entries.h"
#include "dwarf/sites/line_starts.h"
#include "dwarf/sites/placing.h"

/* A search for the sites of the lines from `first` to `last`. */
struct lines {
	const struct line_query *query;
	const line_source *source;
	unsigned first;
	unsigned last;
	GArray *sites;
	GHashTable *misfits; /* The worst enum line_fit of each line that is not exact. */
	GHashTable *visited; /* Functions. */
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

static void note_fit(struct lines *lines, unsigned line, enum line_fit fit)
{
	if (fit > GPOINTER_TO_UINT(g_hash_table_lookup(lines->misfits, GUINT_TO_POINTER(line))))
		g_hash_table_insert(lines->misfits, GUINT_TO_POINTER(line), GUINT_TO_POINTER(fit));
}

/* Adds the sites that the line table alone gives for @starts, which are all of one line. */
static void add_rows(struct lines *lines, struct body *body, GArray *starts, bool is_shared)
{
	line_starts_reduce(lines->query->info, body, starts);
	for (guint i = 0; i < starts->len; i++) {
		const struct line_start *start = &g_array_index(starts, struct line_start, i);
		struct site site = site_of_row(body, start->row, start->frame, lines->source->path);
		site.is_shared = is_shared;
		site_leave_nop(lines->query->info, &site, lines->query->conditions);
		g_array_append_val(lines->sites, site);
	}
}

/* Moves those of @starts that are of @line to the result; with a @map, only those of @frame. */
static GArray *take_rows(const struct body *body, GArray *starts, unsigned line,
			 const struct code_map *map, int frame)
{
	GArray *taken = g_array_new(FALSE, FALSE, sizeof(struct line_start));
	struct line_start *all = (void *)starts->data;
	guint kept = 0;
	for (guint i = 0; i < starts->len; i++) {
		int own = map && map->marker_frames[all[i].row] >= 0
				  ? map->marker_frames[all[i].row]
				  : all[i].frame;
		if (body_row(body, all[i].row)->line == line &&
		    (!map || (own >= 0 && map->wholes[own] == frame)))
			g_array_append_val(taken, all[i]);
		else
			all[kept++] = all[i];
	}
	g_array_set_size(starts, kept);
	return taken;
}

static int compare_lines(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left;
	unsigned b = *(const unsigned *)right;
	return (a > b) - (a < b);
}

static void sort_lines(GArray *lines)
{
	g_array_sort(lines, compare_lines);
	unsigned *all = (void *)lines->data;
	guint kept = 0;
	for (guint i = 0; i < lines->len; i++)
		if (!kept || all[kept - 1] != all[i])
			all[kept++] = all[i];
	g_array_set_size(lines, kept);
}

/* Takes the rows of the lines that it settles out of @starts. */
static void follow_frame(struct lines *lines, struct body *body, int frame, GArray *starts)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
	line_places_list(lines->query, body, frame, numbers);
	for (guint i = 0; numbers->len && i < starts->len; i++)
		g_array_append_val(
			numbers,
			body_row(body, g_array_index(starts, struct line_start, i).row)->line);
	sort_lines(numbers);
	for (guint i = 0; i < numbers->len; i++) {
		unsigned line = g_array_index(numbers, unsigned, i);
		enum line_fit fit =
			line < lines->first || line > lines->last
				? LINE_UNFOLLOWED
				: line_places_add(lines->query, body, frame, line, lines->sites);
		if (fit == LINE_UNFOLLOWED)
			continue;
		g_autoptr(GArray) own = take_rows(body, starts, line, body->map, frame);
		if (!frame || !lines->query->no_inlines)
			note_fit(lines, line, fit);
		if (fit != LINE_EXACT)
			add_rows(lines, body, own, true);
	}
}

static bool frame_is_wanted(const struct lines *lines, const struct frame *frame)
{
	const line_source *source = lines->source;
	if (frame->declared.line > lines->last ||
	    (source->declared && frame->declared.line != source->declared) ||
	    g_strcmp0(frame->declared.path, source->path) != 0)
		return false;
	if (source->declared)
		return !frame->has_entry || is_instance(source, &frame->die);
	for (guint i = 0; i < source->instances->len; i++)
		if (g_array_index(source->instances, struct site, i).position.line ==
		    frame->declared.line)
			return true;
	return false;
}

static void visit_function(struct lines *lines, const struct die *function)
{
	if (!g_hash_table_add(lines->visited,
			      (void *)(function->unit->bytes.data + function->offset)))
		return;
	struct body *body = debug_info_body(lines->query->info, function);
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(struct line_start));
	for (guint i = 0; i < body->rows->len; i++)
		if (row_is_wanted(lines, function->unit, body_row(body, i)) &&
		    row_is_in_function(lines, body, i))
			g_array_append_vals(
				starts, &(struct line_start){ i, body_frame_of_row(body, i) }, 1);
	for (int frame = 0; frame < (int)body->frames->len && body_is_optimized(body); frame++) {
		const struct code_map *map = frame_is_wanted(lines, body_frame(body, frame))
						     ? code_map_of(lines->query->info, body)
						     : NULL;
		if (map && map->wholes[frame] == frame)
			follow_frame(lines, body, frame, starts);
	}
	while (starts->len) {
		unsigned line =
			body_row(body, g_array_index(starts, struct line_start, 0).row)->line;
		g_autoptr(GArray) own = take_rows(body, starts, line, NULL, 0);
		add_rows(lines, body, own, false);
	}
}

static void visit_unit(struct lines *lines, struct unit *unit)
{
	const GArray *instances = lines->source->instances;
	for (guint i = 0; i < instances->len; i++)
		if (g_array_index(instances, struct site, i).function.unit == unit)
			visit_function(lines, &g_array_index(instances, struct site, i).function);
	g_autoptr(GArray) rows = lines->source->declared ? NULL : unit_lines(unit);
	for (guint i = 0; rows && i < rows->len; i++) {
		const struct line_row *row = &g_array_index(rows, struct line_row, i);
		struct die function;
		if (row_is_wanted(lines, unit, row) &&
		    debug_info_function_at(lines->query->info, row->address, &function) &&
		    function.unit == unit)
			visit_function(lines, &function);
	}
}

static void visit_units(struct lines *lines)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	lines->visited = visited;
	for (guint i = 0; i < lines->source->units->len; i++) {
		visit_unit(lines, lines->source->units->pdata[i]);
		debug_info_shed_pages(lines->query->info);
	}
	lines->visited = NULL;
}

static bool declares(const line_source *source, const struct site *instance)
{
	return source->declared || !name_is_closure(die_name(&instance->frame));
}

/* False if no function is declared at @line. */
static bool add_entries(const struct line_query *query, const line_source *source, unsigned line,
			GArray *sites)
{
	g_autoptr(GArray) declared = site_array_new();
	for (guint i = 0; i < source->instances->len; i++) {
		const struct site *instance = &g_array_index(source->instances, struct site, i);
		if (instance->position.line == line && declares(source, instance))
			g_array_append_val(declared, *instance);
	}
	if (!declared->len)
		return false;
	g_autoptr(GArray) entries = entry_sites_find(query->info, declared);
	inlined_entries_settle(query, entries);
	g_array_append_vals(sites, entries->data, entries->len);
	return true;
}

enum line_fit line_sites_add(const struct line_query *query, const line_source *source,
			     unsigned line, GArray *sites)
{
	if (add_entries(query, source, line, sites))
		return LINE_EXACT;
	g_autoptr(GHashTable) misfits = g_hash_table_new(NULL, NULL);
	visit_units(&(struct lines){ query, source, line, line, sites, misfits });
	return GPOINTER_TO_UINT(g_hash_table_lookup(misfits, GUINT_TO_POINTER(line)));
}

static bool is_usable(const struct line_filter *filter, const struct site *site)
{
	return (filter->shared || !site->is_shared) &&
	       (!filter->usable || filter->usable(site, filter->data));
}

/* Adds those on which a function is declared to @found, and to @settled whether usable or not. */
static void add_declaring_lines(const struct lines *lines, const struct line_filter *filter,
				GHashTable *settled, GArray *found)
{
	const line_source *source = lines->source;
	g_autoptr(GArray) entries = site_array_new();
	for (guint i = 0; i < source->instances->len; i++) {
		const struct site *instance = &g_array_index(source->instances, struct site, i);
		unsigned line = instance->position.line;
		if (line < lines->first || line > lines->last || !declares(source, instance) ||
		    !g_hash_table_add(settled, GUINT_TO_POINTER(line)))
			continue;
		g_array_set_size(entries, 0);
		add_entries(lines->query, source, line, entries);
		for (guint k = 0; k < entries->len; k++) {
			if (is_usable(filter, &g_array_index(entries, struct site, k))) {
				g_array_append_val(found, line);
				break;
			}
		}
	}
}

GArray *line_source_lines(const struct line_query *query, const line_source *source, unsigned first,
			  unsigned last, const struct line_filter *filter)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(unsigned));
	g_autoptr(GArray) sites = site_array_new();
	g_autoptr(GHashTable) misfits = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
	struct lines lines = { query, source, MAX(first, 1), last, sites, misfits };
	add_declaring_lines(&lines, filter, settled, found);
	visit_units(&lines);
	for (guint i = 0; i < sites->len; i++) {
		const struct site *site = &g_array_index(sites, struct site, i);
		void *line = GUINT_TO_POINTER(site->position.line);
		if (g_hash_table_contains(settled, line) ||
		    (!filter->shared && g_hash_table_contains(misfits, line)) ||
		    !is_usable(filter, site))
			continue;
		g_hash_table_add(settled, line);
		g_array_append_val(found, site->position.line);
	}
	sort_lines(found);
	return found;
}

/* Drops the sites from @first on that are in copies of the function within itself. */
static void drop_copies(struct lines *lines, struct body *body, guint first)
{
	const struct code_map *map = code_map_of(lines->query->info, body);
	bool has_copies = false;
	for (int frame = 1; frame < (int)body->frames->len; frame++)
		has_copies |= frame_same_function(body_frame(body, 0), body_frame(body, frame)) &&
			      (!map || map->wholes[frame]);
	for (guint i = lines->sites->len; has_copies && i-- > first;) {
		const struct site *site = &g_array_index(lines->sites, struct site, i);
		int frame = (int)body->frames->len - 1;
		while (frame >= 0 && !(site->frame.unit &&
				       die_equal(&body_frame(body, frame)->die, &site->frame)))
			frame--;
		if (frame < 0)
			note_fit(lines, site->position.line, LINE_SHARED);
		else if (map ? map->wholes[frame] : frame)
			g_array_remove_index(lines->sites, i);
	}
}

const GPtrArray *line_sites_add_own(const struct line_query *query, const line_source *source,
				    GArray *sites, GArray *inexact)
{
	struct line_query own = *query;
	own.no_inlines = true;
	g_autoptr(GHashTable) misfits = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	struct lines lines = {
		&own, source, source->declared + 1, G_MAXINT, sites, misfits, visited
	};
	const GPtrArray *text = NULL;
	for (guint i = 0; i < source->instances->len; i++) {
		const struct site *instance = &g_array_index(source->instances, struct site, i);
		guint first = sites->len;
		if (site_is_inlined(instance))
			continue;
		visit_function(&lines, &instance->function);
		struct body *body = debug_info_body(query->info, &instance->function);
		drop_copies(&lines, body, first);
		struct code_map *map = code_map_of(query->info, body);
		const outline *shape = map ? code_map_outline(map, &query->reader, 0) : NULL;
		if (shape && !shape->is_guess)
			text = query->reader.read(query->reader.data, source->path,
						  instance->function.unit);
	}
	GHashTableIter each;
	g_hash_table_iter_init(&each, misfits);
	for (void *line; g_hash_table_iter_next(&each, &line, NULL);)
		g_array_append_vals(inexact, &(unsigned){ GPOINTER_TO_UINT(line) }, 1);
	return text;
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
