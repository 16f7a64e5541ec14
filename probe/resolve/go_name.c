#include "probe/resolve/go_name.h"

#include "dwarf/index/index.h"
#include "elf/go_code.h"

static char *remove_parts(const char *name, const char *signs)
{
	GString *plain = g_string_new(NULL);
	for (int depth = 0; *name; name++) {
		depth += *name == '[';
		if (!depth && !strchr(signs, *name))
			g_string_append_c(plain, *name);
		depth -= depth && *name == ']';
	}
	return g_string_free(plain, FALSE);
}

char *go_name_without_type_arguments(const char *name)
{
	return remove_parts(name, "");
}

/* Also without the signs of a pointer receiver, and the mark of the stack convention. */
static char *simplify(const char *name)
{
	char *plain = remove_parts(name, "(*)");
	if (g_str_has_suffix(plain, GO_STACK_SUFFIX))
		plain[strlen(plain) - strlen(GO_STACK_SUFFIX)] = '\0';
	return plain;
}

static bool ends_in(const char *name, const char *wanted)
{
	g_autofree char *plain = simplify(name);
	if (!*wanted || !g_str_has_suffix(plain, wanted))
		return false;
	size_t start = strlen(plain) - strlen(wanted);
	return !start || strchr("./", plain[start - 1]);
}

bool go_name_ends_in(const char *name, const char *typed)
{
	g_autofree char *wanted = simplify(typed);
	return !strchr(typed, '[') && ends_in(name, wanted);
}

static void offer(GPtrArray *found, const char *name, const char *wanted)
{
	if (ends_in(name, wanted) &&
	    !g_ptr_array_find_with_equal_func(found, name, g_str_equal, NULL))
		g_ptr_array_add(found, (void *)name);
}

GPtrArray *go_names_find(const target *opened, const char *typed)
{
	GPtrArray *found = g_ptr_array_new();
	if (!target_is_program(opened) || !elf_file_is_go(opened->image->code) ||
	    strchr(typed, '['))
		return found;
	g_autofree char *wanted = simplify(typed);
	const struct debug_index *index = opened->debug ? debug_info_index(opened->debug) : NULL;
	for (uint32_t i = 0; index && i < index_name_count(index); i++)
		if (index_names_function(index, i))
			offer(found, index_name(index, i), wanted);
	for (size_t i = 0; !index && i < symbol_table_count(opened->symbols); i++) {
		const struct symbol *symbol = symbol_table_get(opened->symbols, i);
		if (symbol->kind == SYMBOL_FUNCTION)
			offer(found, symbol_name(opened->symbols, symbol), wanted);
	}
	return found;
}
