#include "probe/go_name.h"

#include "dwarf/index.h"

/* Without the signs of a pointer receiver, and without type arguments. */
static char *simplify(const char *name)
{
	GString *plain = g_string_new(NULL);
	for (int depth = 0; *name; name++) {
		depth += *name == '[';
		if (!depth && !strchr("(*)", *name))
			g_string_append_c(plain, *name);
		depth -= depth && *name == ']';
	}
	return g_string_free(plain, FALSE);
}

static void offer(GPtrArray *found, const char *name, const char *wanted)
{
	g_autofree char *plain = simplify(name);
	if (!g_str_has_suffix(plain, wanted))
		return;
	size_t start = strlen(plain) - strlen(wanted);
	if ((!start || strchr("./", plain[start - 1])) &&
	    !g_ptr_array_find_with_equal_func(found, name, g_str_equal, NULL))
		g_ptr_array_add(found, (void *)name);
}

/* The compiler makes (*T).M for each T.M, and that wrapper would count a call twice. */
static void drop_wrappers(GPtrArray *found)
{
	for (guint i = found->len; i--;) {
		g_autofree char *plain = simplify(found->pdata[i]);
		if (strstr(found->pdata[i], "(*") &&
		    g_ptr_array_find_with_equal_func(found, plain, g_str_equal, NULL))
			g_ptr_array_remove_index(found, i);
	}
}

GPtrArray *go_names_find(const target *opened, const char *typed)
{
	GPtrArray *found = g_ptr_array_new();
	if (!target_is_program(opened) || !elf_file_is_go(opened->image->code) ||
	    strchr(typed, '['))
		return found;
	g_autofree char *wanted = simplify(typed);
	const struct debug_index *index = opened->debug ? debug_info_index(opened->debug) : NULL;
	for (uint32_t i = 0; *wanted && index && i < index_name_count(index); i++)
		if (index_names_function(index, i))
			offer(found, index_name(index, i), wanted);
	for (size_t i = 0; *wanted && !index && i < symbol_table_count(opened->symbols); i++) {
		const struct symbol *symbol = symbol_table_get(opened->symbols, i);
		if (symbol->kind == SYMBOL_FUNCTION)
			offer(found, symbol_name(opened->symbols, symbol), wanted);
	}
	drop_wrappers(found);
	return found;
}
