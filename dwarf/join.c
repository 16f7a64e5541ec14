/*
 * The line table does not say whether a mark stands before or after the label at its address. The
 * location lists may: at the label, GCC ends each location that does not hold on all ways there.
 * So a mark comes first if a variable still has a location that it lacks at one of the jumps.
 */
#include "dwarf/join.h"

#include "dwarf/flow.h"

struct join {
	debug_info *info;
	const struct site *site;
	GArray *jumps; /* NULL until some variable makes it worth decoding the function. */
};

static const GArray *jumps_of(struct join *join)
{
	if (!join->jumps)
		join->jumps = flow_jumps_to(
			flow_of(join->info, debug_info_body(join->info, &join->site->function)),
			join->site->address);
	return join->jumps;
}

static bool same_expression(struct bytes a, struct bytes b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static struct bytes expression_at(const struct die *variable, uint64_t address)
{
	struct list_entry entry = { 0 };
	return die_location_at(variable, DW_AT_location, address, VIEW_LAST, &entry)
		       ? entry.expression
		       : (struct bytes){ 0 };
}

static bool variable_shows_join(struct join *join, const struct die *variable)
{
	uint64_t address = join->site->address;
	struct list_entry own;
	if (!die_location_at(variable, DW_AT_location, address, join->site->view, &own) ||
	    own.high != address)
		return false;
	/* What was assigned at this address differs anyway. Then the jumps' must take over. */
	bool is_new = own.low == address;
	struct bytes next = expression_at(variable, address);
	if (is_new && !next.size)
		return false;
	const GArray *jumps = jumps_of(join);
	bool differs = false;
	for (guint i = 0; i < jumps->len; i++) {
		struct bytes theirs = expression_at(variable, g_array_index(jumps, uint64_t, i));
		if (is_new && !same_expression(theirs, next))
			return false;
		differs |= !same_expression(theirs, own.expression);
	}
	return differs;
}

static bool is_scope_around(const struct die *die, uint64_t address)
{
	return (die_is_block(die) || die_tag(die) == DW_TAG_inlined_subroutine) &&
	       (die_has_address(die, address - 1) || die_has_address(die, address));
}

static bool scope_shows_join(struct join *join, const struct die *scope, unsigned depth)
{
	struct die child;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &child); more;
	     more = die_next(&child)) {
		unsigned tag = die_tag(&child);
		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter
			    ? variable_shows_join(join, &child)
			    : is_scope_around(&child, join->site->address) &&
				      scope_shows_join(join, &child, depth + 1))
			return true;
	}
	return false;
}

bool site_precedes_a_join(debug_info *info, const struct site *site)
{
	if (site->kind == SITE_INSTRUCTION || site->view == VIEW_LAST || !site->function.unit ||
	    (site->kind == SITE_ENTRY && !site_is_inlined(site)) ||
	    !flow_may_jump_to(info, &site->function, 0, site->address))
		return false;
	struct join join = { info, site };
	bool is_shown = scope_shows_join(&join, &site->function, 0);
	g_clear_pointer(&join.jumps, g_array_unref);
	return is_shown;
}
