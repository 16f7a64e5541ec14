#include "code/graph_build.h"

#include <inttypes.h>

#include "base/error.h"
#include "code/effects.h"
#include "code/jump_table.h"

static struct graph_node *node_at(const graph *flow, guint number)
{
	return &g_array_index(flow->nodes, struct graph_node, number);
}

/* rustc loads a function's address right before it calls that. */
static bool calls_what_was_loaded(const struct instruction *call, const struct instruction *before)
{
	return before->memory && !call->target && g_str_has_prefix(call->operands, "*%") &&
	       g_str_has_suffix(before->operands, call->operands + 1);
}

static bool runs_on(const graph *flow, const struct instruction *one,
		    const struct instruction *before, bool traps_resume)
{
	switch (one->kind) {
	case INSTRUCTION_CALL:
		if (calls_what_was_loaded(one, before))
			return g_str_has_prefix(before->mnemonic, "lea")
				       ? !dead_ends_include(flow->file.ends, before->memory, 0)
				       : !dead_ends_include(flow->file.ends, 0, before->memory);
		return (!one->target && !one->memory) ||
		       !dead_ends_include(flow->file.ends, one->target, one->memory);
	case INSTRUCTION_BRANCH:
		return true;
	case INSTRUCTION_PLAIN:
		return traps_resume ||
		       !g_strv_contains((const char *[]){ "ud2", "hlt", "brk", NULL },
					one->mnemonic);
	default:
		return false;
	}
}

static bool add_piece(graph *flow, const struct code *piece, GError **error)
{
	/* A kernel goes on after the trap of a WARN(). */
	bool traps_resume = elf_file_section_named(flow->file.file, "__bug_table");
	struct instruction one, before = { 0 };
	for (size_t offset = 0; offset < piece->bytes.size; offset += one.size, before = one) {
		if (!instruction_decode(piece, offset, &one, error))
			return false;
		struct graph_node node = {
			.address = one.address,
			.target = one.target,
			.memory = one.memory,
			.size = one.size,
			.kind = one.kind,
			.indirection = one.kind == INSTRUCTION_JUMP && !one.has_target
					       ? INDIRECT_POINTER
					       : INDIRECT_NONE,
			.traits = instruction_traits(flow->machine, &one),
			.is_padding = g_str_has_prefix(one.mnemonic, "nop") ||
				      g_str_equal(one.mnemonic, "int3"),
			.runs_on = runs_on(flow, &one, &before, traps_resume),
			.first_out = NO_EDGE,
			.first_in = NO_EDGE,
		};
		flow->is_sound &= one.kind != INSTRUCTION_UNKNOWN;
		g_array_append_val(flow->nodes, node);
	}
	return true;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct code *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

static bool add_pieces(graph *flow, const GArray *pieces, GError **error)
{
	g_autoptr(GArray) sorted = g_array_copy((GArray *)pieces);
	g_array_sort(sorted, compare_pieces);
	uint64_t end = 0, size = 0;
	for (guint i = 0; i < sorted->len; i++) {
		const struct code *piece = &g_array_index(sorted, struct code, i);
		if (piece->address < end)
			continue;
		size += piece->bytes.size;
		if (size > MAX_GRAPH_BYTES)
			return error_set(error, ERROR_LIMIT,
					 "the function at 0x%" PRIx64
					 " has more than %d MiB of code",
					 piece->address, MAX_GRAPH_BYTES >> 20);
		if (!add_piece(flow, piece, error))
			return false;
		end = piece->address + piece->bytes.size;
	}
	return true;
}

static void add_edge(graph *flow, guint from, guint to)
{
	struct graph_edge edge = { from, to, node_at(flow, from)->first_out,
				   node_at(flow, to)->first_in };
	node_at(flow, from)->first_out = node_at(flow, to)->first_in = flow->edges->len;
	g_array_append_val(flow->edges, edge);
}

/* The node right after @number in memory, or NO_NODE. */
static guint next_in_memory(const graph *flow, guint number)
{
	const struct graph_node *node = node_at(flow, number);
	return number + 1 < flow->nodes->len && node[1].address == node->address + node->size
		       ? number + 1
		       : NO_NODE;
}

static void link_jumps(graph *flow)
{
	for (guint i = 0; i < flow->nodes->len; i++) {
		const struct graph_node *node = node_at(flow, i);
		if (!node->target || node->kind == INSTRUCTION_CALL)
			continue;
		guint target = graph_find(flow, node->target);
		if (target != NO_NODE)
			add_edge(flow, i, target);
		else if (graph_holds(flow, node->target))
			flow->is_sound = false;
	}
}

/* Padding leads on only if something leads to it. */
static void link_runs(graph *flow)
{
	for (guint i = 0; i < flow->nodes->len; i++) {
		const struct graph_node *node = node_at(flow, i);
		bool is_filler = node->is_padding && node->first_in == NO_EDGE && i != flow->entry;
		if (node->runs_on && !is_filler && next_in_memory(flow, i) != NO_NODE)
			add_edge(flow, i, i + 1);
	}
}

/* A case of a switch may start with a nop, which was taken for padding until now. */
static void link_case(graph *flow, guint jump, guint target)
{
	add_edge(flow, jump, target);
	for (guint i = target;
	     node_at(flow, i)->is_padding && node_at(flow, i)->first_out == NO_EDGE &&
	     next_in_memory(flow, i) != NO_NODE;
	     i++)
		add_edge(flow, i, i + 1);
}

/* One switch can lie in a case of another, so this goes on while it finds any. */
static void link_tables(graph *flow)
{
	for (bool has_found = true; has_found;) {
		has_found = false;
		for (guint i = 0; i < flow->nodes->len; i++) {
			struct graph_node *node = node_at(flow, i);
			if (node->indirection == INDIRECT_NONE ||
			    node->indirection == INDIRECT_TABLE)
				continue;
			g_autoptr(GArray) cases = g_array_new(FALSE, FALSE, sizeof(guint));
			node->indirection = jump_table_read(flow, i, cases);
			for (guint k = 0; k < cases->len; k++)
				link_case(flow, i, g_array_index(cases, guint, k));
			has_found |= node->indirection == INDIRECT_TABLE;
		}
	}
}

static void mark_reached(graph *flow)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, flow->entry);
	node_at(flow, flow->entry)->is_reached = true;
	for (guint i = 0, next; i < pending->len; i++) {
		struct edge_walk walk = graph_successors(flow, g_array_index(pending, guint, i));
		while (edge_next(&walk, &next)) {
			if (!node_at(flow, next)->is_reached)
				g_array_append_val(pending, next);
			node_at(flow, next)->is_reached = true;
		}
	}
}

graph *graph_new(const struct code_file *file, const GArray *pieces, uint64_t entry, GError **error)
{
	g_autoptr(graph) flow = g_new(graph, 1);
	*flow = (graph){ .file = *file,
			 .machine = elf_file_header(file->file)->e_machine,
			 .nodes = g_array_new(FALSE, FALSE, sizeof(struct graph_node)),
			 .edges = g_array_new(FALSE, FALSE, sizeof(struct graph_edge)),
			 .is_sound = true };
	if (!add_pieces(flow, pieces, error))
		return NULL;
	flow->entry = graph_find(flow, entry);
	if (flow->entry == NO_NODE) {
		error_set(error, ERROR_BAD_DATA, "the file holds no instruction at 0x%" PRIx64,
			  entry);
		return NULL;
	}
	link_jumps(flow);
	link_runs(flow);
	link_tables(flow);
	mark_reached(flow);
	return g_steal_pointer(&flow);
}
