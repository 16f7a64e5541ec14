#include "probe/variables/per_cpu.h"

#include "probe/resolve/source_text.h"

/* By file: the lines that have the mark, by their numbers. */
static GHashTable *marked_lines(target *opened, const char *path, const struct unit *unit)
{
	if (!opened->per_cpu_lines)
		opened->per_cpu_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							      (GDestroyNotify)g_hash_table_unref);
	GHashTable *marked = g_hash_table_lookup(opened->per_cpu_lines, path);
	if (marked)
		return marked;
	marked = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(opened->per_cpu_lines, g_strdup(path), marked);

	struct search search = opened->search;
	search.local_only = true;
	g_autofree char *found =
		image_find_source(opened->image, &search, path, unit->directory, NULL);
	g_autoptr(source_text) text = found ? source_text_load(found, NULL) : NULL;
	for (guint i = 0; text && i < text->lines->len; i++)
		if (strstr(text->lines->pdata[i], "__percpu"))
			g_hash_table_insert(marked, GUINT_TO_POINTER(i + 1),
					    g_strdup(text->lines->pdata[i]));
	return marked;
}

bool per_cpu_is_declared(target *opened, const struct die *declaration)
{
	if (target_is_program(opened) || !declaration->unit)
		return false;
	const char *name = die_name(declaration);
	struct source_position position = die_declared_at(declaration);
	if (!name || !position.path)
		return false;
	const char *line =
		g_hash_table_lookup(marked_lines(opened, position.path, declaration->unit),
				    GUINT_TO_POINTER(position.line));
	if (!line)
		return false;
	/* Not `T __percpu **name`, which points to such a pointer, nor another parameter. */
	g_autofree char *literal = g_regex_escape_string(name, -1);
	g_autofree char *pattern =
		g_strdup_printf("\\b__percpu\\b[\\w\\s]*\\*[\\w\\s]*\\b%s\\b", literal);
	return g_regex_match_simple(pattern, line, G_REGEX_RAW, 0);
}
