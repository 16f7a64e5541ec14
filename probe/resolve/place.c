/* Spells link-time addresses in ways that the kernel resolves to that very address. */
#include <inttypes.h>

#include "base/error.h"
#include "elf/file_symbols.h"
#include "probe/resolve/target.h"
#include "tracefs/fetch.h"

enum {
	ANCHORS_TRIED_MOST = 4096
};

static guint count_named(const symbol_table *table, const char *name)
{
	g_autoptr(GPtrArray) named = table ? symbol_table_named(table, name) : NULL;
	return named ? named->len : 0;
}

/* kallsyms leaves out local labels, and a definition cannot hold every byte. */
static bool is_unique(const target *opened, const struct symbol *symbol)
{
	const char *name = symbol_name(opened->symbols, symbol);
	return *name != '.' && *name && !name[fetch_symbol_length(name)] &&
	       count_named(opened->symbols, name) == 1;
}

static bool is_taken_elsewhere(target *opened, const char *name)
{
	kallsyms *running = target_kallsyms(opened);
	if (!running)
		return false;
	if (opened->image->module && count_named(kallsyms_table(running, NULL), name))
		return true;
	const GPtrArray *modules = kallsyms_modules(running);
	for (guint i = 0; i < modules->len; i++)
		if (g_strcmp0(modules->pdata[i], opened->image->module) != 0 &&
		    count_named(kallsyms_table(running, modules->pdata[i]), name))
			return true;
	return false;
}

/* A module's sections are loaded apart, so only a symbol of the same one can stand for @address. */
static bool in_same_section(const target *opened, const struct symbol *symbol, uint64_t address)
{
	const image *found = opened->image;
	const elf_file *file = found->debug ? found->debug : found->code;
	return !file ||
	       elf_file_section_at(file, symbol->address) == elf_file_section_at(file, address);
}

/* The nearest symbol at or, with @step -1, before @address that the kernel cannot mistake. */
static const struct symbol *find_anchor(target *opened, uint64_t address, int step, bool is_data)
{
	const struct symbol *own = symbol_table_at(opened->symbols, address);
	size_t index = symbol_table_seek(opened->symbols, own ? own->address : address + 1);
	if (!own && step < 0)
		index--;
	for (unsigned i = 0; i < ANCHORS_TRIED_MOST; i++, index += (size_t)step) {
		const struct symbol *symbol = symbol_table_get(opened->symbols, index);
		if (!symbol || !in_same_section(opened, symbol, address))
			break;
		const char *name = symbol_name(opened->symbols, symbol);
		if (is_unique(opened, symbol) && !symbol_is_preamble(opened->symbols, name) &&
		    !(is_data && is_taken_elsewhere(opened, name)))
			return symbol;
	}
	return NULL;
}

static const struct symbol *kernel_anchor(target *opened, uint64_t address, bool prefer_own)
{
	const struct symbol *own = symbol_table_at(opened->symbols, address);
	if (prefer_own && own && is_unique(opened, own))
		return own;
	/* An arm64 vmlinux has _text, but its kallsyms need not. */
	const struct symbol *text = symbol_table_find(opened->symbols, "_text");
	if (!text || opened->arch == &arch_arm64)
		text = symbol_table_find(opened->symbols, "_stext");
	bool is_hidden = !opened->image->code && !kallsyms_has_addresses(opened->kallsyms);
	return text && !is_hidden && address >= text->address ? text : NULL;
}

const char *target_data_anchor(target *opened, uint64_t address, bool prefers_own, uint64_t *offset)
{
	enum {
		SHORT_NAME_MOST = 32
	}; /* Longer ones leave little of a fetch's 63 bytes. */
	const struct symbol *anchor = NULL;
	if (opened->image->kind == IMAGE_KERNEL) {
		const struct symbol *own = symbol_table_at(opened->symbols, address);
		anchor = kernel_anchor(opened, address,
				       prefers_own && own && own->size &&
					       strlen(symbol_name(opened->symbols, own)) <=
						       SHORT_NAME_MOST);
	} else {
		anchor = find_anchor(opened, address, -1, true);
		if (!anchor)
			anchor = find_anchor(opened, address, 1, true);
	}
	if (!anchor)
		return NULL;
	*offset = address - anchor->address;
	return symbol_name(opened->symbols, anchor);
}

static bool is_per_cpu_in(const symbol_table *symbols, const char *name)
{
	const struct symbol *symbol = symbols ? symbol_table_find(symbols, name) : NULL;
	const struct symbol *start = symbol ? symbol_table_find(symbols, "__per_cpu_start") : NULL;
	const struct symbol *end = symbol ? symbol_table_find(symbols, "__per_cpu_end") : NULL;
	return start && end && symbol->address >= start->address && symbol->address < end->address;
}

bool target_symbol_is_per_cpu(target *opened, const char *name)
{
	if (!opened || target_is_program(opened))
		return false;
	const struct symbol *own = symbol_table_find(opened->symbols, name);
	if (own && opened->text)
		return kernel_text_is_per_cpu(opened->text, own->address);
	kallsyms *running = target_kallsyms(opened);
	return running && is_per_cpu_in(kallsyms_table(running, NULL), name);
}

static probe_def *place_in_program(target *opened, uint64_t address, GError **error)
{
	const image *found = opened->image;
	g_autoptr(probe_def) def = probe_def_new(PROBE_USER);
	def->place.path = g_strdup(found->open_path);
	def->place.file_changed = elf_file_changed(found->code);
	if (elf_file_address_to_offset(found->code, address, &def->place.offset))
		return g_steal_pointer(&def);
	error_set(error, ERROR_NOT_FOUND, "%s holds no code at 0x%" PRIx64, found->path, address);
	error_hint(error, "Give -x the program itself, not its debug file or an object file.");
	return NULL;
}

static probe_def *place_in_kernel(target *opened, uint64_t address, GError **error)
{
	const image *found = opened->image;
	const struct symbol *anchor = NULL;
	if (found->kind == IMAGE_MODULE) {
		anchor = find_anchor(opened, address, -1, false);
	} else {
		/* A name may also be that of a function in some module, which the kernel refuses.
		 */
		const struct symbol *own = symbol_table_at(opened->symbols, address);
		bool by_name = !found->running ||
			       (!found->code && own &&
				!is_taken_elsewhere(opened, symbol_name(opened->symbols, own)));
		anchor = kernel_anchor(opened, address, by_name);
	}
	if (!anchor) {
		error_set(error, ERROR_UNSUPPORTED,
			  "there is no symbol with a unique name to give its offset from");
		if (!found->code)
			error_hint(error,
				   "Run kp as root, so that it can see the kernel's addresses.");
		return NULL;
	}
	probe_def *def = probe_def_new(PROBE_KERNEL);
	def->place.module = g_strdup(found->module);
	def->place.symbol = g_strdup(symbol_name(opened->symbols, anchor));
	def->place.offset = address - anchor->address;
	return def;
}

/*
 * Only DWARF lists inlined copies. The wrapper of a system call has none. A stripped program names
 * only what it exports, which other files cannot have inlined.
 */
static bool may_lack_copies(const target *opened, uint64_t address)
{
	const struct symbol *own = opened->debug ? NULL : symbol_table_at(opened->symbols, address);
	if (!own || own->address != address)
		return false;
	if (target_is_program(opened))
		return file_names_own_functions(opened->image->code);
	return !g_regex_match_simple("^__(x64|x32|ia32|arm64)_(compat_)?sys_",
				     symbol_name(opened->symbols, own), G_REGEX_RAW, 0);
}

probe_def *target_place(target *opened, uint64_t address, GError **error)
{
	probe_def *def = target_is_program(opened) ? place_in_program(opened, address, error)
						   : place_in_kernel(opened, address, error);
	if (def)
		def->may_lack_copies = may_lack_copies(opened, address);
	return def;
}
