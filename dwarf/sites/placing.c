#include "dwarf/sites/placing.h"

#include "dwarf/sites/body.h"
#include "elf/uprobe_place.h"

enum {
	MAX_STEPS = 16
};

static bool is_kernel_code(const elf_file *file, uint64_t address)
{
	return elf_file_header(file)->e_type == ET_REL || (int64_t)address < 0;
}

bool nop_endangers_red_zone(elf_file *file, const symbol_table *symbols, uint64_t address)
{
	unsigned machine = elf_file_header(file)->e_machine;
	if (is_kernel_code(file, address) ||
	    !instruction_is_long_nop(machine, elf_file_bytes_at(file, address)))
		return false;
	const struct symbol *symbol = symbol_table_at(symbols, address);
	if (!symbol || symbol_is_fragment(symbols, symbol_name(symbols, symbol)))
		return true;
	struct code code = { machine, symbol->address, elf_file_bytes_at(file, symbol->address) };
	/* The call that has come to an entry has itself written below the stack pointer. */
	if (address == code.address ||
	    address == code.address + instruction_landing_pad(machine, code.bytes))
		return false;
	code.bytes.size = MIN(code.bytes.size, symbol->size);
	return code_uses_red_zone(&code);
}

static bool can_hold_probe(debug_info *info, const struct flow *flow, guint node)
{
	elf_file *file = debug_info_code(info);
	struct code code = graph_code(flow_graph(flow), node);
	return is_kernel_code(file, code.address) ||
	       (!uprobe_place_refusal(file, debug_info_symbols(info), code.address) &&
		!nop_endangers_red_zone(file, debug_info_symbols(info), code.address));
}

static bool has_one_way_in(const struct flow *flow, guint node)
{
	return flow_predecessors(flow, node).count == 1 && node != graph_entry(flow_graph(flow));
}

static bool has_one_way_out(const struct flow *flow, guint node)
{
	return flow_successors(flow, node).count + flow_leaves_at(flow, node) == 1;
}

static bool place_back(debug_info *info, const struct flow *flow, guint from, guint to,
		       struct placement *place)
{
	const graph *code = flow_graph(flow);
	*place = (struct placement){ 0 };
	for (unsigned i = 0; i < MAX_STEPS; i++) {
		const struct graph_node *node = graph_node(code, from);
		struct code bytes = graph_code(code, from);
		place->address = node->address;
		changes_add(&place->changes, &bytes);
		if (!has_one_way_out(flow, from))
			return node->kind == INSTRUCTION_BRANCH &&
			       node->target != node->address + node->size &&
			       condition_of_branch(bytes.machine, bytes.bytes, to != from + 1,
						   &place->condition);
		/* The kernel probes neither a trap nor the nop of a jump label. */
		if (!instruction_is_trap(bytes.machine, bytes.bytes) &&
		    can_hold_probe(info, flow, from))
			return true;
		if (!has_one_way_in(flow, from))
			return false;
		to = from;
		from = flow_predecessors(flow, from).items[0];
	}
	return false;
}

/* Only padding is stepped over, which changes nothing. */
static bool place_ahead(debug_info *info, const struct flow *flow, guint node,
			struct placement *place)
{
	for (unsigned i = 0; !can_hold_probe(info, flow, node); i++) {
		if (i == MAX_STEPS || !graph_node(flow_graph(flow), node)->is_padding ||
		    flow_successors(flow, node).count != 1)
			return false;
		node = flow_successors(flow, node).items[0];
		if (!has_one_way_in(flow, node))
			return false;
	}
	*place = (struct placement){ graph_node(flow_graph(flow), node)->address };
	return true;
}

bool place_before(debug_info *info, const struct flow *flow, guint node, struct placement *place)
{
	return place_ahead(info, flow, node, place) ||
	       (has_one_way_in(flow, node) &&
		place_back(info, flow, flow_predecessors(flow, node).items[0], node, place));
}

bool place_between(debug_info *info, const struct flow *flow, guint from, guint to,
		   struct placement *place)
{
	return (to != NO_NODE && has_one_way_in(flow, to) && place_ahead(info, flow, to, place)) ||
	       place_back(info, flow, from, to, place);
}

void site_move(struct site *site, const struct placement *place)
{
	site->moved_to = place->address == site->address ? 0 : place->address;
	site->condition = place->condition;
	site->changes = place->changes;
}

void site_leave_nop(debug_info *info, struct site *site, bool conditions)
{
	if (!site->function.unit ||
	    !nop_endangers_red_zone(debug_info_code(info), debug_info_symbols(info),
				    site_place(site)))
		return;
	const struct flow *flow = flow_of(info, debug_info_body(info, &site->function));
	guint node = flow ? graph_find(flow_graph(flow), site->address) : NO_NODE;
	struct placement place;
	if (node != NO_NODE && place_before(info, flow, node, &place) &&
	    (conditions || !place.condition.reg))
		site_move(site, &place);
}
