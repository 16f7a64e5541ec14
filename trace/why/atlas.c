#include "trace/why/atlas.h"

#include "elf/relocations.h"

struct known_file {
	GHashTable *imports;   /* See routine_new(). */
	GHashTable *routines;  /* By address. */
	GHashTable *obstacles; /* The same. */
};

static GHashTable *address_table_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void address_table_add(GHashTable *table, uint64_t address, const void *value)
{
	g_hash_table_insert(table, g_memdup2(&address, sizeof(address)), (void *)value);
}

static void free_known(void *data)
{
	struct known_file *file = data;
	g_clear_pointer(&file->imports, g_hash_table_unref);
	g_hash_table_unref(file->routines);
	g_hash_table_unref(file->obstacles);
	g_free(file);
}

atlas *atlas_new(target_set *targets, target *home, GError **error)
{
	uint64_t shift = 0;
	if (!target_is_program(home) && !target_kernel_shift(home, &shift, error))
		return NULL;
	atlas *map = g_new(atlas, 1);
	*map = (atlas){ targets,
			home,
			shift,
			g_ptr_array_new_with_free_func((GDestroyNotify)routine_free),
			g_hash_table_new_full(NULL, NULL, NULL, free_known),
			address_table_new(),
			.value_sites = g_array_new(FALSE, FALSE, sizeof(struct value_site)) };
	return map;
}

void atlas_free(atlas *map)
{
	if (!map)
		return;
	for (guint i = 0; i < map->value_sites->len; i++)
		probe_spec_free(g_array_index(map->value_sites, struct value_site, i).spec);
	g_array_unref(map->value_sites);
	g_ptr_array_unref(map->routines);
	g_hash_table_unref(map->known);
	g_hash_table_unref(map->names);
	g_free(map);
}

struct running_symbol {
	const char *module, *name; /* Both NULL if there is none. */
	uint64_t offset;
};

static struct running_symbol find_in_modules(const atlas *map, uint64_t running)
{
	struct running_symbol best = { .offset = UINT64_MAX };
	kallsyms *all = target_kallsyms(map->home);
	const GPtrArray *modules = all ? kallsyms_modules(all) : NULL;
	for (guint i = 0; modules && i < modules->len; i++) {
		const symbol_table *table = kallsyms_table(all, modules->pdata[i]);
		size_t after = symbol_table_seek(table, running + 1);
		const struct symbol *symbol = after ? symbol_table_get(table, after - 1) : NULL;
		if (symbol && running - symbol->address < MIN(best.offset, MAX_GRAPH_BYTES))
			best = (struct running_symbol){ modules->pdata[i],
							symbol_name(table, symbol),
							running - symbol->address };
	}
	return best;
}

static bool is_in_kernel(const atlas *map, uint64_t running)
{
	const struct symbol *start = symbol_table_find(map->home->symbols, "_stext");
	const struct symbol *end = symbol_table_find(map->home->symbols, "_etext");
	return start && end &&
	       running - map->shift - start->address < end->address - start->address;
}

struct address atlas_locate(atlas *map, uint64_t running)
{
	if (is_in_kernel(map, running))
		return (struct address){ map->home, running - map->shift };
	struct running_symbol found = find_in_modules(map, running);
	target *opened =
		found.module
			? target_set_get(map->targets,
					 (struct target_name){ IMAGE_MODULE, found.module }, NULL)
			: NULL;
	g_autoptr(GPtrArray) named = opened && opened->image->running
					     ? symbol_table_named(opened->symbols, found.name)
					     : NULL;
	if (!named || named->len != 1)
		return (struct address){ 0 };
	return (struct address){ opened,
				 ((const struct symbol *)named->pdata[0])->address + found.offset };
}

const char *atlas_name(atlas *map, uint64_t running)
{
	const char *name = NULL;
	if (g_hash_table_lookup_extended(map->names, &running, NULL, (void **)&name))
		return name;
	if (is_in_kernel(map, running)) {
		const struct symbol *symbol =
			symbol_table_at(map->home->symbols, running - map->shift);
		name = symbol ? symbol_name(map->home->symbols, symbol) : NULL;
	} else {
		name = find_in_modules(map, running).name;
	}
	const char *cold = name ? strstr(name, ".cold") : NULL;
	g_autofree char *stem = cold ? g_strndup(name, (size_t)(cold - name)) : NULL;
	name = g_intern_string(stem ? stem : name);
	address_table_add(map->names, running, name);
	return name;
}

/* A module imports from the kernel, and a library may call its own functions by name. */
struct address atlas_callee(const atlas *map, const struct routine *code, const struct op *one)
{
	if (one->callee)
		return (struct address){ code->opened, one->callee };
	g_autoptr(GPtrArray) named =
		one->callee_name ? symbol_table_named(map->home->symbols, one->callee_name) : NULL;
	for (guint i = 0; named && i < named->len; i++) {
		const struct symbol *symbol = named->pdata[i];
		if (symbol->binding != SYMBOL_LOCAL && symbol->kind == SYMBOL_FUNCTION)
			return (struct address){ map->home, symbol->address };
	}
	return (struct address){ 0 };
}

static GHashTable *read_imports(elf_file *file)
{
	GHashTable *imports = address_table_new();
	for (unsigned i = 0; i < elf_file_section_count(file); i++) {
		const struct elf_section *table = elf_file_section(file, i);
		GElf_Shdr header;
		if (!table || table->type != SHT_RELA ||
		    !gelf_getshdr(elf_getscn(elf_file_handle(file), table->index), &header))
			continue;
		const struct elf_section *patched = elf_file_section(file, header.sh_info);
		if (!patched || !(patched->flags & SHF_EXECINSTR))
			continue;
		struct relocation_walk walk = relocations_of(elf_file_handle(file), table);
		for (struct relocation entry; relocation_next(&walk, &entry);)
			if (entry.has_symbol && entry.symbol.st_shndx == SHN_UNDEF)
				address_table_add(imports, patched->address + entry.place,
						  relocation_symbol_name(&walk, &entry));
	}
	return imports;
}

static struct known_file *find_file(const atlas *map, target *opened)
{
	struct known_file *file = g_hash_table_lookup(map->known, opened);
	if (file)
		return file;
	file = g_new(struct known_file, 1);
	*file = (struct known_file){ opened->image->kind == IMAGE_MODULE
					     ? read_imports(opened->image->code)
					     : NULL,
				     address_table_new(), address_table_new() };
	g_hash_table_insert(map->known, opened, file);
	return file;
}

struct routine *atlas_routine(atlas *map, struct address address, const char **obstacle)
{
	*obstacle = address.opened ? "has no debug info" : "is in a file that kp has not read";
	if (!address.opened || !address.opened->debug)
		return NULL;
	const struct symbol *symbol = symbol_table_at(address.opened->symbols, address.at);
	uint64_t entry = symbol ? symbol->address : address.at;
	const struct known_file *file = find_file(map, address.opened);
	struct routine *code = g_hash_table_lookup(file->routines, &entry);
	*obstacle = g_hash_table_lookup(file->obstacles, &entry);
	if (code || *obstacle)
		return code;
	code = routine_new(address.opened, entry, file->imports, obstacle);
	address_table_add(file->routines, entry, code);
	address_table_add(file->obstacles, entry, *obstacle);
	if (code)
		g_ptr_array_add(map->routines, code);
	for (guint i = 0; code && file->imports && i < code->ops->len; i++) {
		struct op *one = routine_op(code, i);
		struct address callee = atlas_callee(map, code, one);
		if (callee.opened && callee.opened != code->opened)
			one->is_traced = function_is_traced(callee.opened, callee.at);
	}
	return code;
}

static bool want_one(atlas *map, const struct routine *code, guint number)
{
	struct op *one = routine_op(code, number);
	if (!one->is_wanted && routine_can_probe(code, number)) {
		one->is_wanted = map->wanted < MAX_WANTED_SITES;
		map->is_full |= !one->is_wanted;
		map->wanted += one->is_wanted;
		map->wishes += one->is_wanted;
	}
	return one->is_wanted && !one->is_probed;
}

bool atlas_want(atlas *map, struct routine *code, guint number)
{
	bool is_new = want_one(map, code, code->first_probe);
	return want_one(map, code, number) || is_new;
}

bool atlas_want_from(atlas *map, struct routine *code, guint number)
{
	g_autofree bool *is_seen = g_new0(bool, code->ops->len);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, number);
	bool is_new = atlas_want(map, code, code->first_probe);
	for (guint i = 0; i < pending->len; i++) {
		guint at = op_link(pending, i);
		if (is_seen[at])
			continue;
		is_seen[at] = true;
		if (routine_needs_probe(code, at))
			is_new |= atlas_want(map, code, at);
		g_array_append_vals(pending, routine_op(code, at)->next->data,
				    routine_op(code, at)->next->len);
	}
	return is_new;
}
