#include "elf/go_symbols.h"

#include "elf/go_code.h"
#include "elf/go_module.h"

static void add_mark(symbol_builder *builder, const char *name, uint64_t address,
		     enum symbol_kind kind)
{
	if (address)
		symbol_builder_add(builder, name, (struct symbol){ address, .kind = kind });
}

/* A function and its wrapper for the other convention have one name in the table. */
static GHashTable *find_twins(const struct go_table *table, GHashTable *assembly)
{
	GHashTable *twins = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	struct go_function function;
	for (uint64_t i = 0; go_table_get(table, i, &function); i++) {
		if (function.is_assembly)
			g_hash_table_add(assembly, (char *)function.name);
		/* Before Go 1.21, so have all instances of a generic function. */
		if (!function.is_wrapper && !g_hash_table_add(seen, (char *)function.name) &&
		    !strchr(function.name, '['))
			g_hash_table_insert(twins, (char *)function.name,
					    GSIZE_TO_POINTER(function.entry));
	}
	return twins;
}

void go_symbols_add(symbol_builder *builder, elf_file *file)
{
	struct go_table table;
	if (!go_module_open_table(&table, file))
		return;
	add_mark(builder, "runtime.pclntab", table.address, SYMBOL_VARIABLE);
	add_mark(builder, "runtime.text", table.text, SYMBOL_LABEL);
	add_mark(builder, go_table_data_symbol(&table), table.function_data, SYMBOL_VARIABLE);

	bool has_registers = elf_file_header(file)->e_machine != EM_386;
	g_autoptr(GHashTable) assembly = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) twins = find_twins(&table, assembly);
	struct go_function function;
	for (uint64_t i = 0; go_table_get(&table, i, &function); i++) {
		struct symbol symbol = { function.entry, go_table_size(&table, &function) };
		if (!symbol.size || !*function.name)
			continue;
		uint64_t later = GPOINTER_TO_SIZE(g_hash_table_lookup(twins, function.name));
		bool is_stack_twin =
			has_registers && later &&
			(g_hash_table_contains(assembly, function.name) ? function.is_assembly
									: function.entry == later);
		g_autofree char *marked = g_strconcat(function.name, GO_STACK_SUFFIX, NULL);
		symbol_builder_add(builder, is_stack_twin ? marked : function.name, symbol);
		if (has_registers && function.is_assembly && !is_stack_twin)
			add_mark(builder, marked, function.entry, SYMBOL_LABEL);
	}
}
