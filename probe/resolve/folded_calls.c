#include "probe/resolve/folded_calls.h"

#include <inttypes.h>

#include "base/filter.h"
#include "base/glob.h"
#include "base/text.h"
#include "code/references.h"
#include "dwarf/sites/instances.h"
#include "elf/demangle.h"
#include "elf/qualified_name.h"

enum {
	MAX_NAMES_SHOWN = 4
};

static bool name_matches(const struct probe_point *point, const struct folded_function *one)
{
	g_autofree char *shown = function_display_name(&one->definition);
	g_autofree char *signature = demangle(one->symbol, DEMANGLE_SIGNATURE);
	g_autoptr(qualified_name) typed = qualified_name_parse(point->function);
	if (g_str_equal(point->function, one->symbol) || !g_strcmp0(point->function, shown) ||
	    (signature && qualified_name_matches(typed, signature)))
		return true;
	const char *plain = die_name(&one->definition);
	return point->pattern && (glob_match(point->pattern, one->symbol) ||
				  (shown && glob_match(point->pattern, shown)) ||
				  (plain && glob_match(point->pattern, plain)));
}

bool folded_is_named(const struct probe_point *point, const struct site *site,
		     const struct folded_function *one)
{
	if (site_is_inlined(site))
		return folding_may_inline(one, &site->frame);
	struct source_position declared = die_declared_at(&one->definition);
	if (point->kind == POINT_FUNCTION)
		return name_matches(point, one) &&
		       (!point->file ||
			(declared.path && path_matches(declared.path, point->file)));
	struct source_position own = die_declared_at(&site->function);
	return declared.line == own.line && !g_strcmp0(declared.path, own.path);
}

char *folded_list_others(const struct site *site, const GArray *folded)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < folded->len; i++) {
		const struct folded_function *one =
			&g_array_index(folded, struct folded_function, i);
		if (die_equal(&one->definition, &site->function))
			continue;
		char *name = demangle(one->symbol, DEMANGLE_SIGNATURE);
		g_ptr_array_add(names, name ? name : g_strdup(one->symbol));
	}
	return text_list(names, MAX_NAMES_SHOWN);
}

struct call_search {
	target *target;
	const struct site *entry;
	const GArray *folded;
	GArray *calls;
};

static bool refuse_call(const struct call_search *search, uint64_t address, const char *what,
			failure *why)
{
	const struct symbol *caller = symbol_table_at(search->target->symbols, address);
	g_autofree char *where =
		caller ? g_strdup_printf("%s+%" PRIu64,
					 symbol_name(search->target->symbols, caller),
					 address - caller->address)
		       : g_strdup_printf("0x%" PRIx64, address);
	return failure_set(why, FAILURE_SHARED, "the call at %s %s", where, what);
}

bool folded_has_twins(const GArray *folded, uint64_t entry)
{
	guint count = 0;
	for (guint i = 0; folded && i < folded->len; i++)
		count += g_array_index(folded, struct folded_function, i).address == entry;
	return count > 1;
}

/* The one of @search's functions whose thunk holds @address, or with 0 that has any thunk. */
static const struct folded_function *find_thunk(const struct call_search *search, uint64_t address)
{
	const struct symbol *caller = symbol_table_at(search->target->symbols, address);
	for (guint i = 0; i < search->folded->len; i++) {
		const struct folded_function *one =
			&g_array_index(search->folded, struct folded_function, i);
		if (one->address != search->entry->address &&
		    (!address || (caller && one->address == caller->address)))
			return one;
	}
	return NULL;
}

static bool find_callee(const struct call_search *search, const struct instruction *one,
			struct incoming_call *call, failure *why)
{
	debug_info *info = search->target->debug;
	call->callee = find_thunk(search, one->address);
	if (call->callee)
		return true;
	struct die caller;
	bool is_described = debug_info_function_at(info, one->address, &caller);
	if (is_described && find_thunk(search, 0) &&
	    folding_may_skip_thunks(&caller, &search->entry->function))
		return refuse_call(search, one->address, "may be meant for either", why);
	/* The first is the function of the code itself. */
	call->callee = folded_has_twins(search->folded, search->entry->address)
			       ? folding_find_callee(info, search->folded, one->address, one->size)
			       : &g_array_index(search->folded, struct folded_function, 0);
	if (!call->callee)
		return refuse_call(search, one->address, "has no debug info that names its callee",
				   why);
	/* Two callers may have been folded just because their callees are. */
	g_autoptr(GArray) callers = is_described ? folding_list(info, &caller) : NULL;
	return !callers || refuse_call(search, one->address, "is in shared code too", why);
}

/* @address has bytes that read as a jump, but they may lie inside another instruction. */
static bool add_call(struct call_search *search, uint64_t address, failure *why)
{
	struct instruction one;
	struct code extent = search->target->functions
				     ? function_map_extent(search->target->functions, address)
				     : target_code(search->target, address);
	if (!instruction_decode_around(&extent, address, &one))
		return refuse_call(search, address, "is in code that kp cannot decode", why);
	if (one.target != search->entry->address)
		return true;
	bool is_inside = extent.address == search->entry->address ||
			 (search->entry->function.unit &&
			  die_has_address(&search->entry->function, address));
	if (is_inside && one.kind != INSTRUCTION_CALL)
		return true;
	struct incoming_call call = { one.address, .is_jump = one.kind != INSTRUCTION_CALL };
	struct bytes bytes = { extent.bytes.data + (one.address - extent.address), one.size };
	if (one.kind == INSTRUCTION_BRANCH &&
	    !condition_of_branch(extent.machine, bytes, true, &call.condition))
		return refuse_call(search, address, "has a condition that kp cannot test", why);
	if (search->folded && !find_callee(search, &one, &call, why))
		return false;
	g_array_append_val(search->calls, call);
	return true;
}

GArray *incoming_calls_find(target *opened, const struct site *entry, const GArray *folded,
			    failure *why)
{
	g_autoptr(GArray) found = references_list_jumps(opened->image->code, entry->address);
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct incoming_call));
	struct call_search search = { opened, entry, folded, calls };
	for (guint i = 0; i < found->len; i++)
		if (!add_call(&search, g_array_index(found, uint64_t, i), why))
			return NULL;
	return g_steal_pointer(&calls);
}

bool incoming_calls_are_all(target *opened, const struct site *entry)
{
	return target_is_program(opened) &&
	       !references_may_point_to(opened->image->code, entry->address);
}
