#include "code/functions.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/error.h"
#include "code/fragment.h"
#include "code/graph_build.h"
#include "code/references.h"

enum {
	/* Each round adds the fragments that those of the last one jump to. */
	MAX_ROUNDS = 64,
	NEARBY_BYTES = 32 << 10, /* Such jumps stay within one source file. */
	FRAME_INDEX_HEADER_BYTES = 12,
	FRAME_INDEX_ENTRY_BYTES = 8,
	/* An entry of .eh_frame has its own length, its parent and the code's start before this. */
	FRAME_CODE_SIZE_OFFSET = 12,
};

struct function_map {
	struct code_file code;
	const symbol_table *symbols;
	struct stack_oracle stacks;
	/* Made on first use. */
	got *got;
	GHashTable *fragments; /* From a function's name to a GPtrArray of symbols. */
};

function_map *function_map_new(elf_file *file, const symbol_table *symbols,
			       struct stack_oracle stacks)
{
	function_map *map = g_new(function_map, 1);
	*map = (function_map){ .code.file = file, .symbols = symbols, .stacks = stacks };
	return map;
}

void function_map_free(function_map *map)
{
	if (!map)
		return;
	dead_ends_free(map->code.ends);
	got_free(map->got);
	g_clear_pointer(&map->fragments, g_hash_table_unref);
	g_free(map);
}

const symbol_table *function_map_symbols(const function_map *map)
{
	return map->symbols;
}

const got *function_map_got(function_map *map)
{
	if (!map->got)
		map->got = got_read(map->code.file);
	return map->got;
}

enum stack_state function_map_stack_at(const function_map *map, uint64_t address)
{
	return map->stacks.state_at(map->stacks.context, address);
}

static struct code code_between(const function_map *map, uint64_t start, uint64_t size)
{
	const struct elf_section *section = elf_file_section_at(map->code.file, start);
	struct code code = { elf_file_header(map->code.file)->e_machine, start };
	if (section && section->flags & SHF_EXECINSTR)
		code.bytes = elf_file_bytes_at(map->code.file, start);
	code.bytes.size = MIN(code.bytes.size, size);
	return code;
}

/*
 * .eh_frame_hdr lists the start of each function with its entry in .eh_frame, sorted, as distances
 * from itself. libdw searches it too, but does not say where the entry's code ends.
 */
static struct code extent_by_frames(const function_map *map, uint64_t address)
{
	static const uint8_t usual_header[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4,
						DW_EH_PE_udata4,
						DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	elf_file *file = map->code.file;
	const struct elf_section *section = elf_file_section_named(file, ".eh_frame_hdr");
	struct bytes index =
		section ? elf_file_bytes_at(file, section->address) : (struct bytes){ 0 };
	if (index.size < FRAME_INDEX_HEADER_BYTES ||
	    memcmp(index.data, usual_header, sizeof(usual_header)) != 0)
		return (struct code){ 0 };
	uint64_t start = 0, entry = 0;
	size_t low = 0, high = (index.size - FRAME_INDEX_HEADER_BYTES) / FRAME_INDEX_ENTRY_BYTES;
	struct reader count = reader_start(index, FRAME_INDEX_HEADER_BYTES - sizeof(uint32_t));
	uint64_t listed = reader_uint(&count, sizeof(uint32_t));
	for (high = MIN(high, listed); low < high;) {
		size_t middle = low + (high - low) / 2;
		struct reader row = reader_start(index, FRAME_INDEX_HEADER_BYTES +
								middle * FRAME_INDEX_ENTRY_BYTES);
		uint64_t first = section->address + (uint64_t)reader_int(&row, sizeof(int32_t));
		if (first > address) {
			high = middle;
			continue;
		}
		start = first;
		entry = section->address + (uint64_t)reader_int(&row, sizeof(int32_t));
		low = middle + 1;
	}
	struct reader size = reader_start(elf_file_bytes_at(file, entry), FRAME_CODE_SIZE_OFFSET);
	struct code code = code_between(map, start, reader_uint(&size, sizeof(uint32_t)));
	return address - start < code.bytes.size ? code : (struct code){ 0 };
}

/* Without a size, a symbol reaches to the next, and so in a stripped file over other functions. */
static struct code extent_by_symbol(const function_map *map, const struct symbol *symbol)
{
	const struct symbol *next = symbol_table_get(
		map->symbols, symbol_table_seek(map->symbols, symbol->address + 1));
	uint64_t rest = next ? next->address - symbol->address : UINT64_MAX;
	return code_between(map, symbol->address, symbol->size ? symbol->size : rest);
}

struct code function_map_extent(const function_map *map, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(map->symbols, address);
	if (symbol && symbol->size)
		return extent_by_symbol(map, symbol);
	struct code code = extent_by_frames(map, address);
	return code.bytes.size || !symbol ? code : extent_by_symbol(map, symbol);
}

static const struct symbol *symbol_at_start(const function_map *map, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(map->symbols, address);
	return symbol && symbol->address == address ? symbol : NULL;
}

bool function_map_starts_fragment(const function_map *map, uint64_t address)
{
	const struct symbol *symbol = symbol_at_start(map, address);
	return (symbol && symbol_is_fragment(map->symbols, symbol_name(map->symbols, symbol))) ||
	       function_map_stack_at(map, address) == STACK_IN_USE;
}

bool function_map_is_entry(const function_map *map, uint64_t address)
{
	struct code extent = function_map_extent(map, address);
	return (symbol_at_start(map, address) ||
		(extent.bytes.size && extent.address == address)) &&
	       !function_map_starts_fragment(map, address);
}

bool function_map_is_jumped_into(const function_map *map, const graph *flow, uint64_t size)
{
	uint64_t entry = graph_node(flow, graph_entry(flow))->address;
	struct code own = function_map_extent(map, entry);
	const struct elf_section *section = elf_file_section_at(map->code.file, entry);
	if (!section || !own.bytes.size)
		return false;
	uint64_t before = MIN(entry - section->address, NEARBY_BYTES);
	struct code nearby =
		code_between(map, entry - before, before + own.bytes.size + NEARBY_BYTES);
	g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct address_span inside = { entry + 1,
				       MIN(size, own.address + own.bytes.size - entry) - 1 };
	references_find_jumps(&nearby, inside, jumps);
	for (guint i = 0; i < jumps->len; i++) {
		uint64_t address = g_array_index(jumps, uint64_t, i);
		if (graph_holds(flow, address))
			continue;
		struct code other = function_map_extent(map, address);
		struct instruction one;
		if (instruction_decode_around(&other, address, &one) &&
		    one.target - inside.start < inside.size &&
		    !function_map_starts_fragment(map, other.address))
			return true;
	}
	return false;
}

static const GPtrArray *fragments_named_after(function_map *map, const char *function)
{
	if (map->fragments)
		return g_hash_table_lookup(map->fragments, function);
	map->fragments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_ptr_array_unref);
	for (size_t i = 0; i < symbol_table_count(map->symbols); i++) {
		const struct symbol *symbol = symbol_table_get(map->symbols, i);
		const char *name = symbol_name(map->symbols, symbol);
		size_t stem =
			symbol->kind == SYMBOL_VARIABLE ? 0 : fragment_stem(map->symbols, name);
		if (!stem || fragment_is_abandoned(name))
			continue;
		g_autofree char *owner = g_strndup(name, stem);
		GPtrArray *list = g_hash_table_lookup(map->fragments, owner);
		if (!list) {
			list = g_ptr_array_new();
			g_hash_table_insert(map->fragments, g_steal_pointer(&owner), list);
		}
		g_ptr_array_add(list, (void *)symbol);
	}
	return g_hash_table_lookup(map->fragments, function);
}

static bool pieces_hold(const GArray *pieces, uint64_t address)
{
	for (guint i = 0; i < pieces->len; i++) {
		const struct code *piece = &g_array_index(pieces, struct code, i);
		if (address - piece->address < piece->bytes.size)
			return true;
	}
	return false;
}

static void add_piece(GArray *pieces, struct code piece)
{
	if (piece.bytes.size && !pieces_hold(pieces, piece.address))
		g_array_append_val(pieces, piece);
}

/*
 * A switch or the unwinder may be all that leads to a fragment, so they are taken by their names
 * too. Of functions that share a name, each has those that follow it.
 */
static void add_named_fragments(function_map *map, const struct symbol *function, GArray *pieces)
{
	const char *name = symbol_name(map->symbols, function);
	const GPtrArray *fragments = fragments_named_after(map, name);
	g_autoptr(GPtrArray) namesakes = fragments ? symbol_table_named(map->symbols, name) : NULL;
	const struct symbol *last = function;
	for (guint i = 0; fragments && i < fragments->len; i++) {
		const struct symbol *fragment = fragments->pdata[i];
		size_t next = symbol_table_seek(map->symbols, last->address + 1);
		if (namesakes->len > 1 && symbol_table_get(map->symbols, next) != fragment)
			continue;
		add_piece(pieces, extent_by_symbol(map, fragment));
		last = fragment;
	}
}

/* LLVM gives the name f.cold.1 to unlikely code that it has made a function of. */
static bool drop_called_pieces(const graph *flow, uint64_t entry, GArray *pieces)
{
	guint before = pieces->len;
	for (guint i = 0; pieces->len > 1 && i < graph_size(flow); i++) {
		const struct graph_node *node = graph_node(flow, i);
		for (guint k = pieces->len; node->kind == INSTRUCTION_CALL && k--;)
			if (g_array_index(pieces, struct code, k).address == node->target &&
			    node->target != entry)
				g_array_remove_index(pieces, k);
	}
	return pieces->len < before;
}

/* In a stripped file, the fragment of a function without a frame looks like a function. */
static bool jumps_back(const graph *flow, const struct code *extent)
{
	struct instruction one;
	for (size_t at = 0; at < extent->bytes.size && instruction_decode(extent, at, &one, NULL);
	     at += one.size) {
		guint target =
			one.kind == INSTRUCTION_CALL ? NO_NODE : graph_find(flow, one.target);
		if (target != NO_NODE && target != graph_entry(flow))
			return true;
	}
	return false;
}

static bool add_fragments_jumped_to(const function_map *map, const graph *flow, GArray *pieces)
{
	guint before = pieces->len;
	for (guint i = 0; i < graph_size(flow); i++) {
		const struct graph_node *node = graph_node(flow, i);
		if (!node->target || node->kind == INSTRUCTION_CALL ||
		    graph_holds(flow, node->target))
			continue;
		const struct elf_section *section =
			elf_file_section_at(map->code.file, node->target);
		struct code extent = function_map_extent(map, node->target);
		if (!extent.bytes.size || !section || strstr(section->name, "plt"))
			continue;
		if (function_map_starts_fragment(map, extent.address) ||
		    (!symbol_at_start(map, extent.address) && jumps_back(flow, &extent)))
			add_piece(pieces, extent);
	}
	return pieces->len > before;
}

graph *function_map_graph(function_map *map, uint64_t entry, const GArray *known, GError **error)
{
	if (!map->code.ends)
		map->code.ends = dead_ends_new(map->code.file, map->symbols);
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct code));
	if (known)
		g_array_append_vals(pieces, known->data, known->len);
	const struct symbol *symbol = symbol_at_start(map, entry);
	if (!pieces_hold(pieces, entry)) {
		add_piece(pieces, symbol && !symbol->size ? extent_by_symbol(map, symbol)
							  : function_map_extent(map, entry));
		if (symbol)
			add_named_fragments(map, symbol, pieces);
	}
	for (unsigned round = 0; round < MAX_ROUNDS; round++) {
		g_autoptr(graph) flow = graph_new(&map->code, pieces, entry, error);
		if (!flow || (!(!round && drop_called_pieces(flow, entry, pieces)) &&
			      !add_fragments_jumped_to(map, flow, pieces)))
			return g_steal_pointer(&flow);
	}
	error_set(error, ERROR_LIMIT,
		  "the function at 0x%" PRIx64 " is a chain of more than %d fragments", entry,
		  MAX_ROUNDS);
	return NULL;
}
