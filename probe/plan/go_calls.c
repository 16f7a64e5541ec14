#include "probe/plan/go_calls.h"

#include "code/exits.h"
#include "elf/go_code.h"

enum goroutine_place go_find_goroutine(const target *opened, const struct plan_site *site)
{
	/* The C code in a Go program has no package in its names. */
	if (!target_is_program(opened) || !site->symbol || !strchr(site->symbol, '.') ||
	    !elf_file_is_go(opened->image->code))
		return GOROUTINE_NONE;
	if (opened->arch == &arch_i386)
		return GOROUTINE_UNKNOWN;
	return opened->arch != &arch_arm64 && go_code_uses_stack_convention(opened->symbols,
									    site->function_address)
		       ? GOROUTINE_IN_THREAD
		       : GOROUTINE_IN_REGISTER;
}

bool go_ends_stack_check(const target *opened, const struct plan_site *site)
{
	return go_find_goroutine(opened, site) &&
	       site->address ==
		       go_code_stack_check(opened->image->code, site->function_address).end;
}

static void add_move(target *opened, uint64_t address, enum call_step step, GPtrArray *sites)
{
	probe_def *def = target_place(opened, address, NULL);
	if (!def)
		return;
	struct plan_site *site = plan_site_new(def, ROLE_INSIDE, address);
	site->step = step;
	g_ptr_array_add(sites, site);
}

GPtrArray *go_place_stack_moves(target *opened)
{
	GPtrArray *sites = g_ptr_array_new();
	const struct symbol *mover = symbol_table_find(opened->symbols, "runtime.copystack");
	if (!mover || !go_code_uses_stack_convention(opened->symbols, mover->address))
		return sites;
	struct site entry = site_at_address(opened->debug, mover->address);
	g_autoptr(graph) flow = target_graph(opened, &entry, NULL);
	g_autoptr(GArray) exits = flow ? exits_find(opened->functions, flow, NULL) : NULL;
	add_move(opened, go_code_stack_check(opened->image->code, mover->address).end,
		 CALL_STACK_LEAVES, sites);
	for (guint i = 0; exits && i < exits->len; i++)
		add_move(opened, g_array_index(exits, struct function_exit, i).address,
			 CALL_STACK_ARRIVES, sites);
	return sites;
}
