#include "symbols/source_lines.h"

#include "base/log.h"
#include "base/text.h"
#include "buildid-cache/store.h"
#include "dwarf/sites/instances.h"
#include "elf/go_table.h"

/* Sets @address to that of @offset in the debug info. NULL if there is none. */
static debug_info *open_lines(struct binary *binary, uint64_t offset, uint64_t *address)
{
	static const struct index_store store = { store_load, store_save };
	if (!binary_address(binary, offset, address))
		return NULL;
	const image *found = binary->image;
	if (!binary->lines_tried && found->debug) {
		g_autoptr(GError) error = NULL;
		binary->lines =
			debug_info_open(found->code, found->debug, found->shared, &store, &error);
		if (error)
			log_verbose("no source lines in %s: %s", binary->path, error->message);
	}
	binary->lines_tried = true;
	return binary->lines;
}

/* Without DWARF, a Go program still has the tables for its own tracebacks. */
struct go_place {
	struct go_table table;
	struct go_function function;
	uint64_t address;
};

static bool find_in_go(struct binary *binary, uint64_t offset, struct go_place *place)
{
	return binary->kind == BINARY_PROGRAM && binary_address(binary, offset, &place->address) &&
	       !binary->image->debug && elf_file_is_go(binary->image->code) &&
	       binary_symbols(binary) &&
	       go_table_open(&place->table, binary->image->code, binary_symbols(binary)) &&
	       go_table_find(&place->table, place->address, &place->function);
}

static struct source_position position_in_go(const struct go_place *place)
{
	unsigned line = 0;
	const char *path =
		go_table_position(&place->table, &place->function, place->address, &line);
	return (struct source_position){ path, path ? line : 0 };
}

struct source_position binary_position(struct binary *binary, uint64_t offset)
{
	uint64_t address = 0;
	debug_info *info = open_lines(binary, offset, &address);
	if (info)
		return debug_info_position(info, address);
	struct go_place place;
	return find_in_go(binary, offset, &place) ? position_in_go(&place)
						  : (struct source_position){ 0 };
}

static const char *spell_position(const struct binary *binary, struct source_position position)
{
	if (!position.path)
		return NULL;
	const char *slash = strrchr(position.path, '/');
	bool whole = !slash || binary->set->options->full_paths;
	g_autofree char *file = text_printable(whole ? position.path : slash + 1);
	g_autofree char *text = g_strdup_printf("%s:%u", file, position.line);
	return g_string_chunk_insert_const(binary->set->texts, text);
}

const char *binary_line(struct binary *binary, uint64_t offset)
{
	void *line = NULL;
	if (g_hash_table_lookup_extended(binary->positions, GSIZE_TO_POINTER(offset), NULL, &line))
		return line;
	line = (char *)spell_position(binary, binary_position(binary, offset));
	g_hash_table_insert(binary->positions, GSIZE_TO_POINTER(offset), line);
	return line;
}

static const struct function *inlined_named(struct binary *binary, const char *name)
{
	g_autofree struct function *function = function_new(binary, name ? name : UNKNOWN_NAME);
	const struct function *known =
		g_hash_table_lookup(binary->inlined_functions, function->name);
	if (known)
		return known;
	function->is_inlined = true;
	g_hash_table_insert(binary->inlined_functions, function->name, function);
	return g_steal_pointer(&function);
}

static const struct function *inlined_function(struct binary *binary, const struct die *copy)
{
	const char *linked = binary->set->options->keep_mangled ? die_linkage_name(copy) : NULL;
	g_autofree char *name = linked ? g_strdup(linked) : function_display_name(copy);
	return inlined_named(binary, name);
}

static void add_go_calls(struct binary *binary, uint64_t offset, GArray *calls)
{
	struct go_place place;
	if (!find_in_go(binary, offset, &place))
		return;
	for (const char *name;
	     calls->len < DIE_DEPTH_MOST &&
	     (name = go_table_leave_inlined(&place.table, &place.function, &place.address));) {
		struct inlined_call call = { inlined_named(binary, name),
					     spell_position(binary, position_in_go(&place)) };
		g_array_append_val(calls, call);
	}
}

/* Moves @scope to the block or inlined copy in it that holds @address. */
static bool descend(struct die *scope, uint64_t address)
{
	struct die child;
	for (bool more = die_child(scope, &child); more; more = die_next(&child)) {
		if ((die_is_block(&child) || die_tag(&child) == DW_TAG_inlined_subroutine) &&
		    die_has_address(&child, address)) {
			*scope = child;
			return true;
		}
	}
	return false;
}

const struct inlined_call *binary_inlined_calls(struct binary *binary, uint64_t offset)
{
	struct inlined_call *list =
		g_hash_table_lookup(binary->inlined_calls, GSIZE_TO_POINTER(offset));
	if (list)
		return list;
	GArray *calls = g_array_sized_new(true, false, sizeof(struct inlined_call), 1);
	uint64_t address = 0;
	struct die scope;
	debug_info *info = open_lines(binary, offset, &address);
	bool found = info && debug_info_function_at(info, address, &scope);
	for (int depth = 0; found && depth < DIE_DEPTH_MOST && descend(&scope, address); depth++) {
		if (die_is_block(&scope))
			continue;
		struct inlined_call call = { inlined_function(binary, &scope),
					     spell_position(binary, die_called_at(&scope)) };
		g_array_prepend_val(calls, call);
	}
	if (!info)
		add_go_calls(binary, offset, calls);
	list = (struct inlined_call *)g_array_free(calls, false);
	g_hash_table_insert(binary->inlined_calls, GSIZE_TO_POINTER(offset), list);
	return list;
}
