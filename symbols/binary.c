#include "symbols/binary.h"

#include <inttypes.h>

#include "base/text.h"
#include "buildid-cache/store.h"
#include "elf/demangle.h"
#include "symbols/module_layout.h"
#include "symbols/symbol_sources.h"

enum {
	PAGE_BYTES = 4096
};

static void free_binary(void *data)
{
	struct binary *binary = data;
	g_hash_table_unref(binary->functions);
	g_hash_table_unref(binary->nameless);
	g_hash_table_unref(binary->positions);
	g_hash_table_unref(binary->inlined_calls);
	g_hash_table_unref(binary->inlined_functions);
	unwind_table_free(binary->unwind);
	g_clear_pointer(&binary->lines, debug_info_free);
	g_clear_pointer(&binary->image, image_free);
	g_clear_error(&binary->no_image);
	symbol_table_free(binary->own_symbols);
	symbol_table_free(binary->stubs);
	g_clear_pointer(&binary->own_list, kallsyms_free);
	g_free(binary->path);
	g_free(binary->name);
	g_free(binary->short_name);
	g_free(binary->build_id);
	g_free(binary->anchor);
	g_free(binary);
}

binary_set *binary_set_new(const struct symbol_options *options, const struct recording_info *info)
{
	binary_set *set = g_new(binary_set, 1);
	*set = (binary_set){
		.options = options,
		.info = info,
		.by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_binary),
		.build_ids = g_hash_table_new(g_str_hash, g_str_equal),
		.texts = g_string_chunk_new(PAGE_BYTES),
	};
	return set;
}

void binary_set_free(binary_set *set)
{
	g_hash_table_unref(set->by_name);
	g_hash_table_unref(set->build_ids);
	g_string_chunk_free(set->texts);
	g_clear_pointer(&set->kallsyms, kallsyms_free);
	g_free(set);
}

static const char *listed_build_id(binary_set *set, const char *path)
{
	for (const GArray *files = set->info->files; set->files_seen < files->len;) {
		const struct recorded_file *file =
			&g_array_index(files, struct recorded_file, set->files_seen++);
		bool is_vmlinux =
			file->is_kernel && *file->name != '[' && !strstr(file->name, ".ko");
		g_hash_table_insert(set->build_ids, is_vmlinux ? PERF_KERNEL_NAME : file->name,
				    file->build_id);
	}
	return g_hash_table_lookup(set->build_ids, path);
}

/* Recorders before Linux 5.11 pad IDs of 8 and 16 bytes to 20. */
static char *unpad_build_id(const char *id)
{
	if (!id || !build_id_is_valid(id) || !id[strspn(id, "0")])
		return NULL;
	for (size_t digits = 16; digits <= 32 && strlen(id) == 40; digits *= 2)
		if (strspn(id + digits, "0") == 40 - digits)
			return g_strndup(id, digits);
	return g_strdup(id);
}

static char *shorten(enum binary_kind kind, const char *path)
{
	const char *slash = strrchr(path, '/');
	if (kind == BINARY_JIT)
		return g_strdup_printf("[JIT] tid %.*s", (int)strcspn(slash + 6, "."), slash + 6);
	if (kind != BINARY_MODULE || !slash)
		return g_strdup(slash ? slash + 1 : path);
	char *name = g_strdup_printf("[%.*s]", (int)strcspn(slash + 1, "."), slash + 1);
	return g_strdelimit(name, "-", '_');
}

struct binary *binary_set_get(binary_set *set, enum binary_kind kind, bool in_kernel,
			      const char *path, const char *build_id)
{
	g_autofree char *id = unpad_build_id(build_id ? build_id : listed_build_id(set, path));
	g_autofree char *key = g_strdup_printf("%d %d %s %s", kind, in_kernel, id ? id : "", path);
	struct binary *binary = g_hash_table_lookup(set->by_name, key);
	if (binary)
		return binary;
	g_autofree char *short_name = shorten(kind, path);
	binary = g_new(struct binary, 1);
	*binary = (struct binary){
		.set = set,
		.kind = kind,
		.in_kernel = in_kernel,
		.path = g_strdup(path),
		.name = text_printable(path),
		.short_name = text_printable(short_name),
		.build_id = g_steal_pointer(&id),
		.base = kind == BINARY_PROGRAM ? UINT64_MAX : 0,
		.functions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.nameless = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.positions = g_hash_table_new(NULL, NULL),
		.inlined_calls = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.inlined_functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
	};
	if (kind == BINARY_KERNEL)
		set->kernel = binary;
	g_hash_table_insert(set->by_name, g_steal_pointer(&key), binary);
	return binary;
}

void binary_define(struct binary *binary, const char *name, uint64_t address, uint64_t size)
{
	symbol_builder *builder = symbol_builder_new();
	symbol_builder_add(builder, name, (struct symbol){ .address = address, .size = size });
	binary->symbols = binary->own_symbols = symbol_builder_finish(builder);
	binary->symbols_tried = binary->symbols_are_listed = true;
}

image *binary_image(struct binary *binary)
{
	if (!binary->image_tried)
		symbol_sources_find_image(binary, false);
	return binary->image;
}

/* A debug file has lost its file offsets, but the text was mapped from its segment's first page. */
static bool address_in_debug_file(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(binary->image->code), i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		*address = segment.p_vaddr / PAGE_BYTES * PAGE_BYTES + (offset - binary->base);
		return offset >= binary->base;
	}
	return false;
}

bool binary_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
	if (!binary_image(binary))
		return false;
	const elf_file *code = binary->image->code;
	if (binary->kind == BINARY_MODULE)
		return module_layout_address(code, binary->base, offset, address);
	if (binary->kind == BINARY_KERNEL) {
		*address = offset + binary->image_shift;
		return true;
	}
	const struct elf_section *text = elf_file_section_named(code, ".text");
	if (text && text->type == SHT_NOBITS)
		return address_in_debug_file(binary, offset, address);
	return elf_file_offset_to_address(code, offset, address);
}

struct function *function_new(struct binary *binary, const char *name)
{
	g_autofree char *safe = text_printable(name);
	size_t size = strlen(safe) + 1;
	struct function *function = g_malloc0(sizeof(*function) + size);
	function->binary = binary;
	memcpy(function->name, safe, size);
	return function;
}

static const struct function *describe(struct binary *binary, const symbol_table *table,
				       const struct symbol *symbol)
{
	struct function *function = g_hash_table_lookup(binary->functions, symbol);
	if (function)
		return function;
	const char *name = symbol_name(table, symbol);
	g_autofree char *plain =
		binary->set->options->keep_mangled ? NULL : demangle(name, DEMANGLE_NAME);
	const struct symbol *next =
		symbol_table_get(table, symbol_table_seek(table, symbol->address + 1));
	function = function_new(binary, plain ? plain : name);
	function->address = symbol->address;
	function->size = symbol->size || !next ? symbol->size : next->address - symbol->address;
	function->binding = symbol->binding;
	g_hash_table_insert(binary->functions, (void *)symbol, function);
	return function;
}

/* A symbol without a size reaches to the next, but not out of its section or far past the last. */
static bool is_within_reach(const struct binary *binary, const struct symbol *symbol,
			    uint64_t address)
{
	if (symbol->size)
		return true;
	if (!binary->symbols_are_listed) {
		const struct elf_section *section =
			elf_file_section_at(binary->image->code, address);
		return section ? section ==
					 elf_file_section_at(binary->image->code, symbol->address)
			       : address == symbol->address;
	}
	return address - symbol->address < PAGE_BYTES ||
	       (symbol->kind != SYMBOL_VARIABLE &&
		symbol_table_seek(binary->symbols, address) < symbol_table_count(binary->symbols));
}

const symbol_table *binary_symbols(struct binary *binary)
{
	if (!binary->symbols_tried)
		symbol_sources_load(binary);
	return binary->symbols;
}

const struct function *binary_function_at(struct binary *binary, uint64_t address,
					  uint64_t *distance)
{
	if (!binary_symbols(binary))
		return NULL;
	const symbol_table *table = binary->stubs;
	const struct symbol *symbol = table ? symbol_table_at(table, address) : NULL;
	if (!symbol) {
		table = binary->symbols;
		symbol = symbol_table_at(table, address);
	}
	if (!symbol || !is_within_reach(binary, symbol, address))
		return NULL;
	*distance = address - symbol->address;
	return describe(binary, table, symbol);
}

const struct function *binary_function(struct binary *binary, uint64_t offset, uint64_t *distance)
{
	if (!binary_symbols(binary))
		return NULL;
	uint64_t address = offset + binary->shift;
	if (!binary->symbols_are_listed && !binary_address(binary, offset, &address))
		return NULL;
	return binary_function_at(binary, address, distance);
}

const struct function *binary_nameless(struct binary *binary, uint64_t offset)
{
	struct function *function = g_hash_table_lookup(binary->nameless, GSIZE_TO_POINTER(offset));
	if (function)
		return function;
	g_autofree char *name = g_strdup_printf("0x%" PRIx64, offset);
	function = function_new(binary, name);
	function->address = offset;
	function->is_nameless = true;
	g_hash_table_insert(binary->nameless, GSIZE_TO_POINTER(offset), function);
	return function;
}

unwind_table *binary_unwind_table(struct binary *binary)
{
	if (!binary->unwind && binary_image(binary))
		binary->unwind = unwind_table_new(binary->image->code, binary->image->debug);
	return binary->unwind;
}
