#include "code/exits.h"

#include <inttypes.h>

#include "base/error.h"

enum {
	MAX_THUNKS = 8
};

/* What the graph leaves open about one function. */
struct survey {
	function_map *map;
	const graph *flow;
	bool has_unreached; /* Code, that is, and not padding. */
	bool has_calls;	    /* Then the unwinder, longjmp or Go's recover may come back anywhere. */
	bool has_blind_jump;
};

static struct survey survey_of(function_map *map, const graph *flow)
{
	struct survey survey = { map, flow };
	for (guint i = 0; i < graph_size(flow); i++) {
		const struct graph_node *node = graph_node(flow, i);
		survey.has_unreached |= !node->is_reached && !node->is_padding &&
					!instruction_is_trap(graph_code(flow, i).machine,
							     graph_code(flow, i).bytes);
		survey.has_calls |= node->is_reached && node->kind == INSTRUCTION_CALL;
		survey.has_blind_jump |=
			node->is_reached && (node->indirection == INDIRECT_COMPUTED ||
					     node->indirection == INDIRECT_POINTER);
	}
	return survey;
}

/* Otherwise nothing leads to the unreached bytes, and they may well be data. */
static bool has_hidden_ways(const struct survey *survey)
{
	return survey->has_unreached && (survey->has_calls || survey->has_blind_jump);
}

static bool check_decoded(const struct survey *survey, GError **error)
{
	const graph *flow = survey->flow;
	for (guint i = 0; !graph_is_sound(flow) && i < graph_size(flow); i++) {
		const struct graph_node *node = graph_node(flow, i);
		if (!node->is_reached && !has_hidden_ways(survey))
			continue;
		if (node->kind == INSTRUCTION_UNKNOWN)
			return error_set(error, ERROR_UNSUPPORTED,
					 "kp cannot decode the instruction at 0x%" PRIx64,
					 node->address);
		/* Old C libraries jump over the prefix of a `lock cmpxchg` if there is one thread.
		 */
		guint before = graph_find(flow, node->target - 1);
		bool skips_lock = before != NO_NODE && *graph_code(flow, before).bytes.data == 0xf0;
		if (node->kind != INSTRUCTION_CALL && graph_holds(flow, node->target) &&
		    graph_find(flow, node->target) == NO_NODE && !skips_lock)
			return error_set(error, ERROR_UNSUPPORTED,
					 "the jump at 0x%" PRIx64 " leads into an instruction",
					 node->address);
	}
	return true;
}

/* Tells a tail call through a pointer from a computed goto. */
static bool pointer_leads_out(const struct survey *survey, guint jump)
{
	struct code code = graph_code(survey->flow, jump);
	if (function_map_stack_at(survey->map, code.address) != STACK_IN_USE)
		return graph_node(survey->flow, jump)->memory || !survey->has_unreached ||
		       survey->has_calls;
	/* For arm64, clang before 15 does not note that the frame has been taken down. */
	return code.machine == EM_AARCH64 && !survey->has_unreached;
}

/* Names the callee, and passes through functions that are a single jump or return. */
static void resolve_callee(const struct survey *survey, uint64_t target, struct function_exit *way)
{
	const symbol_table *symbols = function_map_symbols(survey->map);
	for (unsigned i = 0; i < MAX_THUNKS; i++) {
		struct got_slot slot = got_slot_of_stub(function_map_got(survey->map), target);
		const struct symbol *symbol = symbol_table_at(symbols, target);
		const struct elf_section *section =
			elf_file_section_at(graph_file(survey->flow)->file, target);
		/* Another file may stand in for this one's function, even if it has one. */
		if (!section || strstr(section->name, "plt")) {
			way->callee_name = slot.name && *slot.name ? slot.name : NULL;
			symbol = way->callee_name ? NULL : symbol_table_at(symbols, slot.address);
			if (symbol && symbol->address == slot.address)
				way->callee_name = symbol_name(symbols, symbol);
			return;
		}
		way->callee_name = symbol ? symbol_name(symbols, symbol) : NULL;
		struct code code = { graph_code(survey->flow, 0).machine, target,
				     elf_file_bytes_at(graph_file(survey->flow)->file, target) };
		struct instruction first;
		bool is_entry = function_map_is_entry(survey->map, target);
		if (!is_entry && !i)
			way->inner_target = target;
		if (!is_entry || !instruction_decode(&code, 0, &first, NULL))
			return;
		if (first.kind == INSTRUCTION_RETURN)
			way->way = EXIT_BY_RETURN;
		if (first.kind == INSTRUCTION_PLAIN || first.kind == INSTRUCTION_CALL)
			way->callee = target;
		if (first.kind != INSTRUCTION_JUMP || !first.has_target)
			return;
		target = first.target;
	}
}

/* Compilers put nothing after a call that never returns, but in assembly one function runs on into
 * the next. */
static bool runs_off_the_end(const graph *flow, guint number)
{
	const struct graph_node *node = graph_node(flow, number);
	if (!node->is_reached || !node->runs_on || graph_holds(flow, node->address + node->size))
		return false;
	while (number && graph_node(flow, number)->is_padding)
		number--;
	return graph_node(flow, number)->kind != INSTRUCTION_CALL;
}

/* The next function starts after the padding. */
static uint64_t skip_padding(const graph *flow, uint64_t address)
{
	struct code code = { graph_code(flow, 0).machine, address,
			     elf_file_bytes_at(graph_file(flow)->file, address) };
	struct instruction one;
	size_t at = 0;
	while (at < code.bytes.size && instruction_decode(&code, at, &one, NULL) &&
	       g_str_has_prefix(one.mnemonic, "nop"))
		at += one.size;
	return address + at;
}

static bool set_condition(const graph *flow, guint branch, bool is_taken, struct function_exit *way,
			  GError **error)
{
	struct code code = graph_code(flow, branch);
	return graph_node(flow, branch)->kind != INSTRUCTION_BRANCH ||
	       condition_of_branch(code.machine, code.bytes, is_taken, &way->condition) ||
	       error_set(error, ERROR_UNSUPPORTED,
			 "kp cannot tell when the branch at 0x%" PRIx64 " is taken", code.address);
}

static bool add_exit(const struct survey *survey, guint number, GArray *exits, GError **error)
{
	const graph *flow = survey->flow;
	const struct graph_node *node = graph_node(flow, number);
	struct function_exit way = { EXIT_BY_TAIL_CALL, node->address };
	bool jumps_out = node->kind != INSTRUCTION_CALL && node->target &&
			 !graph_holds(flow, node->target) &&
			 !dead_ends_include(graph_file(flow)->ends, node->target, 0);
	bool runs_out = runs_off_the_end(flow, number);
	if (node->kind == INSTRUCTION_RETURN) {
		way.way = EXIT_BY_RETURN;
	} else if (node->indirection == INDIRECT_POINTER && pointer_leads_out(survey, number)) {
		const char *name = got_slot_at(function_map_got(survey->map), node->memory).name;
		way.callee_name = name && *name ? name : NULL;
	} else if (jumps_out != runs_out) {
		if (!set_condition(flow, number, jumps_out, &way, error))
			return false;
		resolve_callee(survey,
			       jumps_out ? node->target
					 : skip_padding(flow, node->address + node->size),
			       &way);
	} else if (!jumps_out) {
		return true;
	}
	g_array_append_val(exits, way);
	return true;
}

GArray *exits_find(function_map *map, const graph *flow, GError **error)
{
	struct survey survey = survey_of(map, flow);
	if (!check_decoded(&survey, error))
		return NULL;
	g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(struct function_exit));
	for (guint i = 0; i < graph_size(flow); i++)
		if ((graph_node(flow, i)->is_reached || has_hidden_ways(&survey)) &&
		    !add_exit(&survey, i, exits, error))
			return NULL;
	return g_steal_pointer(&exits);
}

GArray *exits_find_loops(const graph *flow, GError **error)
{
	g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(struct function_exit));
	uint64_t entry = graph_node(flow, graph_entry(flow))->address;
	guint source;
	for (struct edge_walk walk = graph_predecessors(flow, graph_entry(flow));
	     edge_next(&walk, &source);) {
		const struct graph_node *node = graph_node(flow, source);
		struct function_exit way = { EXIT_BY_TAIL_CALL, node->address, .callee = entry };
		if (node->target != entry && !node->is_reached)
			continue;
		if (node->target != entry || node->address == entry) {
			error_set(error, ERROR_UNSUPPORTED,
				  "the instruction at 0x%" PRIx64 " leads back to its first one",
				  node->address);
			return NULL;
		}
		if (!set_condition(flow, source, true, &way, error))
			return NULL;
		g_array_append_val(loops, way);
	}
	return g_steal_pointer(&loops);
}
