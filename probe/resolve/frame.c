#include "probe/resolve/frame.h"

#include <inttypes.h>

#include "base/error.h"
#include "dwarf/read/unit_set.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/instances.h"

/* To kallsyms, a symbol reaches to the next. 0 if that depends on how the code was loaded. */
static uint64_t listed_size(const target *opened, const struct symbol *symbol)
{
	const elf_file *file = opened->image->debug ? opened->image->debug : opened->image->code;
	if (!file && !kallsyms_has_addresses(opened->kallsyms))
		return 0;
	size_t index = symbol_table_seek(opened->symbols, symbol->address + 1);
	const struct symbol *next = symbol_table_get(opened->symbols, index);
	while (next && g_str_has_prefix(symbol_name(opened->symbols, next), ".L"))
		next = symbol_table_get(opened->symbols, ++index);
	if (!next)
		return 0;
	bool is_last = file ? elf_file_section_at(file, next->address) !=
				       elf_file_section_at(file, symbol->address)
			    : next->kind == SYMBOL_VARIABLE;
	return is_last && opened->image->kind == IMAGE_MODULE ? 0 : next->address - symbol->address;
}

static bool hint_other_build(const target *opened, GError **error)
{
	return error_hint(
		error,
		opened->image->kind == IMAGE_MODULE
			? "Name the kernel that printed it with -k or --symfs, or its module with -m FILE."
			: "Name the kernel that printed it with -k or --symfs.");
}

static bool check_build_id(const target *opened, const struct probe_point *point, GError **error)
{
	const char *own = opened->image->build_id;
	/* The kernel pads a short one with zeros. */
	if (!point->frame.build_id || !own || g_str_has_prefix(point->frame.build_id, own))
		return true;
	error_set(error, ERROR_BAD_DATA, "the frame is from another build: %s is %s, not %s",
		  opened->image->path, own, point->frame.build_id);
	return hint_other_build(opened, error);
}

GPtrArray *frame_symbols(target *opened, const struct probe_point *point, GError **error)
{
	if (target_is_program(opened)) {
		error_set(error, ERROR_USAGE,
			  "FUNC+OFFSET/SIZE is a frame of the kernel's, not of %s",
			  opened->image->path);
		error_hint(error, "Leave out -x, or the size.");
		return NULL;
	}
	if (!check_build_id(opened, point, error))
		return NULL;
	g_autoptr(GPtrArray) symbols = symbol_table_named(opened->symbols, point->function);
	uint64_t other_size = 0;
	for (guint i = symbols->len; i--;) {
		const struct symbol *symbol = symbols->pdata[i];
		uint64_t size = listed_size(opened, symbol);
		bool is_code = symbol->kind != SYMBOL_VARIABLE;
		if (is_code &&
		    (size ? size == point->frame.size : symbol->size <= point->frame.size))
			continue;
		if (is_code)
			other_size = size ? size : symbol->size;
		g_ptr_array_remove_index(symbols, i);
	}
	if (symbols->len)
		return g_steal_pointer(&symbols);
	if (other_size)
		error_set(error, ERROR_BAD_DATA,
			  "the frame is from another build: %s has 0x%" PRIx64
			  " bytes in %s, not 0x%" PRIx64,
			  point->function, other_size, opened->image->path, point->frame.size);
	else
		error_set(error, ERROR_NOT_FOUND, "%s has no function %s", opened->image->path,
			  point->function);
	hint_other_build(opened, error);
	return NULL;
}

static void level_clear(void *data)
{
	g_free(((struct frame_level *)data)->function);
}

/* Assembly, and a function that the compiler has made a twin of another, have only lines. */
static void add_bare_level(target *opened, uint64_t address, GArray *levels)
{
	struct unit_set *units = debug_info_units(opened->debug);
	const struct symbol *symbol = symbol_table_at(opened->symbols, address);
	for (uint32_t i = 0; symbol && i < units->count; i++) {
		struct unit *unit = unit_set_get(units, i);
		struct die root;
		if (!unit_root(unit, &root) || !die_has_address(&root, address))
			continue;
		g_autoptr(GArray) rows = unit_lines(unit);
		const struct line_row *row = line_row_at(rows, address);
		if (!row)
			continue;
		struct frame_level level = { g_strdup(symbol_name(opened->symbols, symbol)),
					     { unit_file(unit, row->file), row->line },
					     unit->directory };
		g_array_append_val(levels, level);
		return;
	}
}

GArray *frame_levels(target *opened, uint64_t address)
{
	GArray *levels = g_array_new(FALSE, FALSE, sizeof(struct frame_level));
	g_array_set_clear_func(levels, level_clear);
	struct site site = { .address = address };
	if (!debug_info_function_at(opened->debug, address, &site.function)) {
		add_bare_level(opened, address, levels);
		return levels;
	}
	const struct body *body = debug_info_body(opened->debug, &site.function);
	site.frame = body_frame(body, body_frame_at(body, address))->die;
	g_autoptr(GArray) frames = site_frames(&site);
	struct source_position position = debug_info_position(opened->debug, address);
	for (guint i = frames ? frames->len : 0; i--;) {
		const struct die *frame = &g_array_index(frames, struct die, i);
		struct frame_level level = { function_display_name(frame), position,
					     site.function.unit->directory };
		g_array_append_val(levels, level);
		position = die_called_at(frame);
	}
	return levels;
}

uint64_t frame_call_end(target *opened, uint64_t address)
{
	struct code code = target_code(opened, address - 1);
	struct instruction before;
	return instruction_decode_around(&code, address - 1, &before) &&
			       before.kind == INSTRUCTION_CALL
		       ? before.address + before.size
		       : 0;
}
