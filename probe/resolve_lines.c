#include "base/error.h"
#include "base/filter.h"
#include "base/similar.h"
#include "base/text.h"
#include "dwarf/index.h"
#include "probe/resolve.h"
#include "probe/source_text.h"

enum {
	NEAR_LINES = 200,
	FILES_SHOWN_MOST = 4
};

static void hint_files(const target *opened, const char *typed, GError **error)
{
	g_autofree char *base = g_path_get_basename(typed);
	struct similar similar = similar_start(base);
	g_autoptr(GPtrArray) same = g_ptr_array_new();
	const struct debug_index *index = debug_info_index(opened->debug);
	for (uint32_t i = 0; i < index_file_count(index); i++) {
		const char *path = index_file(index, i);
		const char *slash = strrchr(path, '/');
		if (path_matches(path, base))
			g_ptr_array_add(same, (void *)path);
		else
			similar_offer(&similar, slash ? slash + 1 : path);
	}
	g_autofree char *list = text_list(same, FILES_SHOWN_MOST);
	if (same->len)
		error_hint(error, "The files of that name are: %s", list);
	else
		similar_hint(&similar, "", error);
}

GPtrArray *resolve_file(target *opened, const char *typed, unsigned first, unsigned last,
			GError **error)
{
	if (!resolve_need_debug(opened, "a source line", error))
		return NULL;
	g_autoptr(GPtrArray) sources = line_sources_of_file(opened->debug, typed, first, last);
	if (sources->len)
		return g_steal_pointer(&sources);
	g_autofree char *where = target_describe(opened);
	error_set(error, ERROR_NOT_FOUND, "%s has no code from a source file '%s'", where, typed);
	hint_files(opened, typed, error);
	resolve_hint_damage(opened, error);
	return NULL;
}

static GPtrArray *find_sources(target *opened, const struct probe_point *point, unsigned first,
			       unsigned last, GError **error)
{
	if (point->kind == POINT_FILE)
		return resolve_file(opened, point->file, first, last, error);
	struct function_query query = { point->function, point->pattern, point->file };
	g_autoptr(GArray) instances = resolve_instances(opened, &query, error);
	return instances ? line_sources_of_functions(instances) : NULL;
}

static void hint_nearest_lines(target *opened, const struct probe_point *point, GError **error)
{
	unsigned first = point->line > NEAR_LINES ? point->line - NEAR_LINES : 0;
	g_autoptr(GPtrArray) sources =
		find_sources(opened, point, first, point->line + NEAR_LINES, NULL);
	if (!sources || !sources->len)
		return;
	const line_source *source = sources->pdata[0];
	g_autoptr(GArray) lines =
		source->declared
			? line_source_lines(opened->debug, source, source->declared, G_MAXINT)
			: line_source_lines(opened->debug, source, first, point->line + NEAR_LINES);
	int before = -1;
	int after = -1;
	for (guint i = 0; i < lines->len && after < 0; i++) {
		unsigned line = g_array_index(lines, unsigned, i) - source->declared;
		*(line < point->line ? &before : &after) = (int)line;
	}
	if (before >= 0 && after >= 0)
		error_hint(error, "The nearest lines that do are %d and %d.", before, after);
	else if (before >= 0 || after >= 0)
		error_hint(error, "The nearest line that does is %d.", MAX(before, after));
}

static bool add_matching_lines(target *opened, const line_source *source, const char *pattern,
			       GArray *sites, GError **error)
{
	g_autoptr(source_text) text = source_text_read(opened, source, error);
	if (!text)
		return false;
	g_autoptr(GArray) lines =
		line_source_lines(opened->debug, source, source->declared, text->lines->len);
	for (guint i = 0; i < lines->len; i++) {
		unsigned line = g_array_index(lines, unsigned, i);
		const char *words = line ? text->lines->pdata[line - 1] : "";
		if (glob_match_line(pattern, words, strlen(words)))
			line_sites_add(opened->debug, source, line, sites);
	}
	return true;
}

/* The function declared last before a line may be nested in the one that holds the line. */
static void add_from_outer_functions(target *opened, const struct probe_point *point, GArray *sites)
{
	unsigned first = point->line > NEAR_LINES ? point->line - NEAR_LINES : 0;
	g_autoptr(GPtrArray) sources = find_sources(opened, point, first, point->line, NULL);
	for (guint i = 0; sources && i < sources->len; i++)
		line_sites_add(opened->debug, sources->pdata[i], point->line, sites);
}

GArray *resolve_lines(target *opened, const struct probe_point *point, GError **error)
{
	bool is_lazy = point->position == POSITION_LAZY;
	g_autoptr(GPtrArray) sources =
		find_sources(opened, point, point->line, is_lazy ? G_MAXINT : point->line, error);
	if (!sources)
		return NULL;
	g_autoptr(GArray) sites = site_array_new();
	for (guint i = 0; i < sources->len; i++) {
		const line_source *source = sources->pdata[i];
		if (!is_lazy)
			line_sites_add(opened->debug, source, source->declared + point->line,
				       sites);
		else if (!add_matching_lines(opened, source, point->lazy, sites, error))
			return NULL;
	}
	if (!sites->len && !is_lazy && point->kind == POINT_FILE)
		add_from_outer_functions(opened, point, sites);
	site_array_sort(sites);
	if (sites->len)
		return g_steal_pointer(&sites);

	const char *name = point->function ? point->function : point->file;
	if (is_lazy) {
		error_set(error, ERROR_NOT_FOUND, "no line of %s that has code matches '%s'", name,
			  point->lazy);
		error_hint(error, "The pattern must match the whole line; put a * at either end.");
	} else {
		error_set(error, ERROR_NOT_FOUND,
			  "line %u of %s has no code that starts a statement", point->line, name);
		if (error)
			hint_nearest_lines(opened, point, error);
	}
	error_hint(error, "To see the lines that can be probed, use -L %s", name);
	return NULL;
}
