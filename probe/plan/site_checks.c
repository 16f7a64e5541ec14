#include "probe/plan/site_checks.h"

#include "code/exits.h"
#include "code/references.h"
#include "dwarf/location/call_frames.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/entry_sites.h"
#include "dwarf/sites/folding.h"
#include "dwarf/sites/placing.h"
#include "elf/uprobe_place.h"
#include "probe/plan/go_calls.h"
#include "probe/resolve/resolve.h"

enum {
	/* x86 has endbr64 and the call of __fentry__ there, which leave the stack alone. */
	KERNEL_ENTRY_BYTES = 9
};

static bool refuse(failure *why, enum failure_code code, const char *reason, const char *hint)
{
	return why && (failure_set(why, code, "%s", reason) || failure_hint(why, "%s", hint));
}

bool site_is_allowed(target *opened, uint64_t address, const struct plan_options *options,
		     failure *why)
{
	if (target_is_program(opened)) {
		const char *reason =
			uprobe_place_refusal(opened->image->code, opened->symbols, address);
		if (nop_endangers_red_zone(opened->image->code, opened->symbols, address))
			return refuse(
				why, FAILURE_RED_ZONE,
				"on some kernels, a probe on this NOP would overwrite the function's variables",
				"Probe the instruction before or after it.");
		return !reason || refuse(why, FAILURE_INSTRUCTION, reason,
					 "Probe the line before or after it.");
	}
	if (!opened->text)
		return true;
	enum kprobe_refusal refusal = kernel_text_check(opened->text, address);
	if (refusal && !(refusal == KPROBE_FREED_INIT && options->at_boot))
		return refuse(why, FAILURE_KPROBE + refusal, kprobe_refusal_reason(refusal),
			      kprobe_refusal_hint(refusal));
	if (opened->image->module && opened->image->running &&
	    kernel_text_phase(opened->text, address) == KERNEL_PHASE_INIT)
		return refuse(why, FAILURE_FREED_INIT,
			      "it is init code, which was freed when the module had loaded",
			      "Unload the module, add the probe, and load the module again.");
	return true;
}

bool site_is_usable(target *opened, const struct site *site, const struct plan_options *options,
		    failure *why)
{
	if (site->is_shared && !options->shared)
		return refuse(why, FAILURE_SHARED,
			      "no instruction runs exactly once for each call of this inlined copy",
			      "To probe it anyway, with a count that may be wrong, add --shared.");
	return site_is_allowed(opened, site_place(site), options, why);
}

/* At a call, a jump or a return, nothing of the function's own is on the stack. */
const expr *site_find_frame(target *opened, const struct plan_site *planned)
{
	const struct arch *arch = opened->arch;
	struct frame_rule rule;
	/* A 32-bit function may take its arguments off the stack as it returns. */
	if (planned->role == ROLE_RETURN)
		return arch->address_size == sizeof(uint64_t)
			       ? expr_register(arch->stack_pointer, 0)
			       : NULL;
	uint64_t padding = target_is_program(opened) ? 0 : KERNEL_ENTRY_BYTES;
	bool is_entry = planned->role != ROLE_INSIDE && !planned->inlined->len &&
			(planned->address - planned->function_address <= padding ||
			 go_ends_stack_check(opened, planned));
	if (is_entry || plan_site_ends_call(planned))
		return expr_register(arch->stack_pointer, arch->stack_arguments_offset);
	return opened->debug && call_frames_rule(debug_info_frames(opened->debug), planned->address,
						 &rule)
		       ? rule.address
		       : NULL;
}

/* Whether any bytes could jump to the entry, which spares decoding nearly every function. */
bool site_may_start_loop(target *opened, const struct site *entry)
{
	/* A kernel's functions start with ftrace's call, to which nothing jumps. */
	if (!target_is_program(opened))
		return false;
	g_autoptr(GArray) pieces = target_pieces(opened, entry);
	g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct code extent = function_map_extent(opened->functions, entry->address);
	if (!pieces->len)
		g_array_append_val(pieces, extent);
	for (guint i = 0; i < pieces->len; i++)
		references_find_jumps(&g_array_index(pieces, struct code, i),
				      (struct address_span){ entry->address, 1 }, jumps);
	return jumps->len;
}

/* A function's calls of itself start no loop, though site_may_start_loop() counts them. */
static bool starts_loop(target *opened, const struct site *entry)
{
	if (!site_may_start_loop(opened, entry))
		return false;
	g_autoptr(graph) flow = target_graph(opened, entry, NULL);
	g_autoptr(GArray) loops = flow ? exits_find_loops(flow, NULL) : NULL;
	return !loops || loops->len;
}

bool site_can_save_entry(target *opened, const struct site *site, const struct plan_site *planned,
			 const struct plan_options *options)
{
	struct site entry = *site;
	entry.address = planned->function_address;
	bool is_known =
		site->function.unit
			? !site_is_assembly(site) && folding_has_code(&site->function) &&
				  function_entry(opened->debug, &site->function, &entry.address)
			: site->kind == SITE_ENTRY && site->address == entry.address;
	return is_known && site_find_frame(opened, planned) &&
	       site_is_allowed(opened, entry.address, options, NULL) &&
	       !starts_loop(opened, &entry);
}
