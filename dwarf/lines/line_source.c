/* Narrows a function or a file name down to the units whose line tables are worth decoding. */
#include "dwarf/index/index.h"
#include "dwarf/read/unit_set.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/instances.h"
#include "dwarf/sites/line_sites.h"

static void line_source_free(void *data)
{
	line_source *source = data;
	g_array_unref(source->instances);
	g_ptr_array_unref(source->units);
	g_free(source);
}

static line_source *add_source(GPtrArray *sources, const char *path, unsigned declared)
{
	for (guint i = sources->len; i--;) {
		line_source *source = sources->pdata[i];
		if (source->declared == declared && g_str_equal(source->path, path))
			return source;
	}
	line_source *source = g_new(line_source, 1);
	*source = (line_source){ path, declared, site_array_new(), g_ptr_array_new() };
	g_ptr_array_add(sources, source);
	return source;
}

static void list_units(line_source *source)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < source->instances->len; i++) {
		struct unit *unit = g_array_index(source->instances, struct site, i).function.unit;
		if (g_hash_table_add(seen, unit))
			g_ptr_array_add(source->units, unit);
	}
}

/* Go before 1.20 does not say where an inlined function is declared, but its names are unique. */
static void add_unplaced(GPtrArray *sources, const struct site *site)
{
	if (site->position.line || site->function.unit->language != DW_LANG_Go)
		return;
	for (guint i = 0; i < sources->len; i++) {
		GArray *instances = ((line_source *)sources->pdata[i])->instances;
		const struct site *placed = &g_array_index(instances, struct site, 0);
		struct site copy = *site;
		copy.position = placed->position;
		if (!g_strcmp0(die_name(&placed->frame), die_name(&site->frame)))
			g_array_append_val(instances, copy);
	}
}

GPtrArray *line_sources_of_functions(const GArray *instances)
{
	GPtrArray *sources = g_ptr_array_new_with_free_func(line_source_free);
	for (guint i = 0; i < instances->len; i++) {
		const struct site *site = &g_array_index(instances, struct site, i);
		if (site->position.path && site->position.line)
			g_array_append_val(
				add_source(sources, site->position.path, site->position.line)
					->instances,
				*site);
	}
	for (guint i = 0; i < instances->len; i++)
		add_unplaced(sources, &g_array_index(instances, struct site, i));
	for (guint i = 0; i < sources->len; i++)
		list_units(sources->pdata[i]);
	return sources;
}

/* Those declared in the range, and the one before it, which may reach into it. */
static void add_functions(debug_info *info, line_source *source, uint32_t file, unsigned first,
			  unsigned last)
{
	const struct debug_index *index = debug_info_index(info);
	const struct index_function *functions = NULL;
	size_t count = index_file_functions(index, file, &functions);
	unsigned start = 0;
	for (size_t i = 0; i < count && functions[i].line <= first; i++)
		if (!name_is_closure(index_name(index, functions[i].name)))
			start = functions[i].line;
	for (size_t i = 0; i < count && functions[i].line <= last; i++)
		if (functions[i].line >= start)
			instances_add_declared(
				info, functions[i].name,
				(struct source_position){ source->path, functions[i].line },
				source->instances);
	list_units(source);
}

/* For a file that declares no function, such as a table of cases that one includes. */
static void search_line_tables(debug_info *info, const char *typed, GPtrArray *sources)
{
	struct unit_set *set = debug_info_units(info);
	for (uint32_t i = 0; i < set->count; i++) {
		bool keep = set->open[i];
		struct unit *unit = unit_set_get(set, i);
		for (uint32_t file = 0; unit && file < unit_file_count(unit); file++) {
			if (!unit_file_matches(unit, file, typed))
				continue;
			GPtrArray *units = add_source(sources, unit_file(unit, file), 0)->units;
			if (!units->len || units->pdata[units->len - 1] != unit)
				g_ptr_array_add(units, unit);
			keep = true;
		}
		if (!keep)
			unit_set_close(set, i);
		debug_info_shed_pages(info);
	}
}

GPtrArray *line_sources_of_file(debug_info *info, const char *typed, unsigned first, unsigned last)
{
	GPtrArray *sources = g_ptr_array_new_with_free_func(line_source_free);
	const struct debug_index *index = debug_info_index(info);
	g_autofree char *normal = path_normalize(typed);
	for (uint32_t i = 0; i < index_file_count(index); i++)
		if (path_matches(index_file(index, i), normal))
			add_functions(info, add_source(sources, index_file(index, i), 0), i, first,
				      last);
	/* The index may not know where a Go file's code was inlined; see add_unplaced(). */
	if (!sources->len || g_str_has_suffix(normal, ".go"))
		search_line_tables(info, normal, sources);
	return sources;
}

unsigned line_source_next_function(debug_info *info, const line_source *source)
{
	const struct debug_index *index = debug_info_index(info);
	for (uint32_t file = 0; file < index_file_count(index); file++) {
		const struct index_function *functions = NULL;
		size_t count = g_str_equal(index_file(index, file), source->path)
				       ? index_file_functions(index, file, &functions)
				       : 0;
		for (size_t i = 0; i < count; i++)
			if (functions[i].line > source->declared &&
			    !name_is_closure(index_name(index, functions[i].name)))
				return functions[i].line;
	}
	return G_MAXUINT;
}
