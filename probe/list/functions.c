#include "dwarf/index/index.h"
#include "dwarf/sites/site.h"
#include "elf/demangle.h"
#include "probe/list/listings.h"
#include "probe/plan/sites.h"
#include "probe/resolve/go_entries.h"

static void clear_function(void *data)
{
	g_free(((struct listed_function *)data)->name);
}

static int compare_functions(const void *left, const void *right)
{
	return strcmp(((const struct listed_function *)left)->name,
		      ((const struct listed_function *)right)->name);
}

GArray *function_listing_new(target *opened, const filter *wanted, bool demangled)
{
	static const struct plan_options options;
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct listed_function));
	g_array_set_clear_func(functions, clear_function);
	for (size_t i = 0; i < symbol_table_count(opened->symbols); i++) {
		const struct symbol *symbol = symbol_table_get(opened->symbols, i);
		const char *name = symbol_name(opened->symbols, symbol);
		if ((symbol->kind != SYMBOL_FUNCTION && symbol->kind != SYMBOL_IFUNC) ||
		    symbol_is_fragment(opened->symbols, name) ||
		    symbol_is_preamble(opened->symbols, name))
			continue;
		/* Go's linker types the end of the code as a function. */
		if (target_is_program(opened) &&
		    !elf_file_section_at(opened->image->code, symbol->address))
			continue;
		g_autofree char *signature = demangled ? demangle(name, DEMANGLE_SIGNATURE) : NULL;
		g_autofree char *bare = signature ? demangle(name, DEMANGLE_NAME) : NULL;
		/*
		 * Without its parameters too, so that shop::Cart::add lists the overloads. A filter
		 * that takes even an empty name only excludes, and must not be got round that way.
		 */
		bool matches = filter_match(wanted, signature ? signature : name) ||
			       (bare && filter_match(wanted, bare) && !filter_match(wanted, ""));
		if (!matches || go_is_wrapper(opened, symbol->address) ||
		    !site_is_allowed(opened, symbol->address, &options, NULL))
			continue;
		struct listed_function function = {
			function_name_quote(signature ? signature : name), name, symbol->address
		};
		g_array_append_val(functions, function);
	}
	g_array_sort(functions, compare_functions);
	return functions;
}

GPtrArray *inlined_function_names(const target *opened, const filter *wanted)
{
	GPtrArray *names = g_ptr_array_new();
	const struct debug_index *index = opened->debug ? debug_info_index(opened->debug) : NULL;
	for (uint32_t i = 0; index && i < index_name_count(index); i++) {
		if (!filter_match(wanted, index_name(index, i)))
			continue;
		struct index_entries entries = index_entries_of(index, i);
		size_t inlined = 0, unplaced = 0;
		for (size_t k = 0; k < entries.count; k++) {
			inlined += entries.items[k].kind == ENTRY_INLINED;
			unplaced += entries.items[k].kind == ENTRY_UNPLACED;
		}
		if (inlined && inlined + unplaced == entries.count)
			g_ptr_array_add(names, (void *)index_name(index, i));
	}
	return names;
}
