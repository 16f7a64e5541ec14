#include "bpf/past_ftrace.h"

#include "code/references.h"
#include "elf/instruction.h"
#include "probe/plan/site_checks.h"

enum {
	CALL_BYTES = 5,
	CALL_OPCODE = 0xe8,
	/*
	 * For any other kprobe the kernel decodes the whole function, and in a module it searches
	 * all symbols at each instruction. Past this size, that takes longer.
	 */
	MAX_MODULE_FUNCTION_BYTES = 400,
};

/* 0 unless the function starts with ftrace's call, or with the NOP that stands for it. */
static unsigned measure_call(const struct code *code)
{
	static const uint8_t nop[CALL_BYTES] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	size_t pad = instruction_landing_pad(code->machine, code->bytes);
	const uint8_t *call = code->bytes.data + pad;
	return code->bytes.size > pad + CALL_BYTES &&
			       (*call == CALL_OPCODE || !memcmp(call, nop, sizeof(nop)))
		       ? (unsigned)pad + CALL_BYTES
		       : 0;
}

/* A loop may start there. Without debug info, a fragment such as f.cold could be overlooked. */
static bool may_be_jumped_to(target *opened, uint64_t entry, uint64_t address)
{
	struct site site = site_at_address(opened->debug, entry);
	g_autoptr(GArray) pieces = target_pieces(opened, &site);
	g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (guint i = 0; i < pieces->len; i++) {
		const struct code *piece = &g_array_index(pieces, struct code, i);
		/* A module's jumps between sections are not relocated in its file. */
		if (i && opened->image->module)
			return true;
		references_find_jumps(piece, (struct address_span){ address, 1 }, jumps);
	}
	/* The call itself seems to lead there, until it is relocated. */
	for (guint i = 0; i < jumps->len; i++)
		if (g_array_index(jumps, uint64_t, i) != address - CALL_BYTES)
			return true;
	return !pieces->len;
}

/* At a breakpoint the kernel seems to be in an interrupt, which would mislead a graph. */
static bool stands_alone_at_entry(const struct hit_site *site)
{
	const struct plan_site *planned = site->planned;
	return hit_site_code(site) && !hit_site_is_user(site) &&
	       hit_site_arch(site) == &arch_x86_64 && site->role == HIT_POINT &&
	       !planned->def->is_return && !planned->symbol_offset &&
	       planned->address == planned->function_address && !site->table->graph_part &&
	       !site->needs_entry_registers;
}

static bool has_neighbour(GHashTable *counts, uint64_t address, unsigned shift)
{
	for (unsigned i = 0; i <= shift; i++)
		if (GPOINTER_TO_UINT(g_hash_table_lookup(counts, GSIZE_TO_POINTER(address + i))) >
		    !i)
			return true;
	return false;
}

/* A live patch leaves a function at ftrace's call, so nothing after that runs. */
static bool kernel_is_patched(void)
{
	g_autoptr(GDir) patches = g_dir_open("/sys/kernel/livepatch", 0, NULL);
	return patches && g_dir_read_name(patches);
}

void move_past_ftrace(const GPtrArray *sites)
{
	if (kernel_is_patched())
		return;
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < sites->len; i++) {
		void *key =
			GSIZE_TO_POINTER(((struct hit_site *)sites->pdata[i])->planned->address);
		g_hash_table_insert(
			counts, key,
			GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1));
	}
	for (guint i = 0; i < sites->len; i++) {
		struct hit_site *site = sites->pdata[i];
		if (!stands_alone_at_entry(site))
			continue;
		uint64_t entry = site->planned->address;
		struct code code = target_code(site->opened, entry);
		unsigned shift = measure_call(&code);
		if (site->opened->image->module && code.bytes.size > MAX_MODULE_FUNCTION_BYTES)
			continue;
		if (shift && !has_neighbour(counts, entry, shift) &&
		    site_is_allowed(site->opened, entry + shift, &(struct plan_options){ 0 },
				    NULL) &&
		    !may_be_jumped_to(site->opened, entry, entry + shift))
			site->shift = shift;
	}
}
