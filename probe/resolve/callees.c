#include "probe/resolve/callees.h"

#include "base/error.h"
#include "dwarf/sites/site.h"
#include "elf/instruction.h"

struct search_state {
	target *opened;
	GHashTable *seen; /* The first address of each function or fragment. */
	GArray *found;
	const got *stubs; /* NULL in the kernel. */
};

/* A fragment such as f.cold is a part of the function that jumps to it. */
static void note_target(const struct search_state *state, uint64_t address, GArray *pieces)
{
	const symbol_table *symbols = state->opened->symbols;
	/* A library calls its own exported functions through its PLT. */
	uint64_t behind_stub = state->stubs ? got_slot_of_stub(state->stubs, address).address : 0;
	address = behind_stub ? behind_stub : address;
	const struct symbol *symbol = symbol_table_at(symbols, address);
	if (!symbol || symbol->kind != SYMBOL_FUNCTION)
		return;
	bool is_piece = symbol_is_piece(symbols, symbol_name(symbols, symbol));
	if ((is_piece || symbol->address == address) &&
	    g_hash_table_add(state->seen, GSIZE_TO_POINTER(symbol->address)))
		g_array_append_val(is_piece ? pieces : state->found, symbol->address);
}

static bool scan_function(const struct search_state *state, uint64_t entry, GError **error)
{
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_array_append_val(pieces, entry);
	for (guint i = 0; i < pieces->len; i++) {
		struct code code = target_code(state->opened, g_array_index(pieces, uint64_t, i));
		g_autoptr(GArray) instructions = instruction_decode_all(&code, error);
		if (!instructions)
			return false;
		for (guint k = 0; k < instructions->len; k++) {
			const struct instruction *one =
				&g_array_index(instructions, struct instruction, k);
			if (one->has_target)
				note_target(state, one->target, pieces);
		}
	}
	return true;
}

GArray *callees_find(target *opened, const GArray *roots, unsigned depth, GError **error)
{
	if (!opened->image->code) {
		g_autofree char *where = target_describe(opened);
		error_set(
			error, ERROR_NOT_FOUND,
			"the code of %s is not available, so kp cannot tell what a function calls",
			where);
		return NULL;
	}
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (guint i = 0; i < roots->len; i++)
		if (g_hash_table_add(seen, GSIZE_TO_POINTER(g_array_index(roots, uint64_t, i))))
			g_array_append_val(found, g_array_index(roots, uint64_t, i));
	guint root_count = found->len;
	struct search_state state = { opened, seen, found,
				      target_is_program(opened)
					      ? function_map_got(opened->functions)
					      : NULL };
	for (guint level = 0, next = 0; level < depth && next < found->len; level++)
		for (guint end = found->len; next < end; next++)
			if (!scan_function(&state, g_array_index(found, uint64_t, next), error))
				return NULL;
	g_array_remove_range(found, 0, root_count);
	return g_steal_pointer(&found);
}

GArray *callees_resolve(const target *opened, const GArray *entries)
{
	GArray *sites = site_array_new();
	for (guint i = 0; i < entries->len; i++) {
		struct site site =
			site_at_address(opened->debug, g_array_index(entries, uint64_t, i));
		if (!site.function.unit)
			site.kind = SITE_ENTRY;
		g_array_append_val(sites, site);
	}
	site_array_sort(sites);
	return sites;
}
