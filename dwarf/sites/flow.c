#include "dwarf/sites/flow.h"

#include "code/graph_build.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/links.h"
#include "dwarf/sites/site.h"

enum {
	MAX_PIECES = 4096,
	MAX_FEATURE_TEST = 3, /* Instructions. */
};

enum node_flag {
	NODE_ENDS = 1 << 0, /* A call that never returns. */
	NODE_LEAVES = 1 << 1,
	NODE_IS_LED_TO = 1 << 2,
	NODE_STARTS_UNSEEN = 1 << 3,
};

struct flow {
	graph *code; /* NULL if the flow cannot be used. */
	struct links out, in;
	uint8_t *flags;
	guint *finished; /* For each node, when a search in depth was done with it. */
	bool has_unread_switch;
};

static graph *read_graph(debug_info *info, const struct body *body)
{
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct code));
	struct list_entry range;
	for (struct list_walk walk = die_ranges(&body->function); list_next(&walk, &range);) {
		struct code code = { debug_info_arch(info)->machine, range.low,
				     elf_file_bytes_at(debug_info_code(info), range.low) };
		if (range.high < range.low || code.bytes.size < range.high - range.low ||
		    pieces->len == MAX_PIECES)
			return NULL;
		code.bytes.size = range.high - range.low;
		g_array_append_val(pieces, code);
	}
	struct site entry;
	if (!site_at_entry(info, &body->function, &body->function, &entry))
		return NULL;
	struct code_file file = { debug_info_code(info), debug_info_dead_ends(info) };
	g_autoptr(graph) code = graph_new(&file, pieces, entry.address, NULL);
	for (guint i = 0; code && i < graph_size(code); i++)
		if (graph_node(code, i)->kind == INSTRUCTION_UNKNOWN)
			return NULL;
	return g_steal_pointer(&code);
}

static void mark_ending_call(struct flow *flow, const struct die *call)
{
	struct die callee;
	struct attribute after;
	if ((!die_reference(call, DW_AT_call_origin, &callee) && !die_origin(call, &callee)) ||
	    !die_number(&callee, DW_AT_noreturn, 0) ||
	    (!die_own_attribute(call, DW_AT_call_return_pc, &after) &&
	     !die_own_attribute(call, DW_AT_low_pc, &after)))
		return;
	guint next = graph_find(flow->code, attribute_address(&after));
	if (next != NO_NODE && next && graph_node(flow->code, next - 1)->kind == INSTRUCTION_CALL)
		flow->flags[next - 1] |= NODE_ENDS;
}

static void mark_ending_calls(struct flow *flow, const struct die *scope, unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		if (die_tag(&die) == DW_TAG_call_site || die_tag(&die) == DW_TAG_GNU_call_site)
			mark_ending_call(flow, &die);
		else if (die_is_block(&die) || die_tag(&die) == DW_TAG_inlined_subroutine)
			mark_ending_calls(flow, &die, depth + 1);
	}
}

static void add_edge(struct flow *flow, GArray *edges, guint from, guint to)
{
	if (from == NO_NODE || to == NO_NODE)
		return;
	link_add(edges, from, to, 0);
	flow->flags[to] |= NODE_IS_LED_TO;
}

/* Until it is patched, the kernel's static_cpu_has() jumps to a test in a section of its own. */
static bool add_feature_test(struct flow *flow, GArray *edges, guint jump)
{
	elf_file *file = graph_file(flow->code)->file;
	struct code code = graph_code(flow->code, jump);
	code.address = graph_node(flow->code, jump)->target;
	const struct elf_section *section = elf_file_section_at(file, code.address);
	if (!section || !g_str_equal(section->name, ".altinstr_aux"))
		return false;
	code.bytes = elf_file_bytes_at(file, code.address);
	struct instruction one;
	for (size_t at = 0, i = 0;
	     i < MAX_FEATURE_TEST && instruction_decode(&code, at, &one, NULL); i++, at += one.size)
		if (one.has_target)
			add_edge(flow, edges, jump, graph_find(flow->code, one.target));
	return true;
}

static void add_detours(struct flow *flow, debug_info *info, GArray *edges)
{
	const graph *code = flow->code;
	g_autoptr(GArray) detours =
		kernel_text_detours(debug_info_kernel_text(info), graph_node(code, 0)->address,
				    graph_node(code, graph_size(code) - 1)->address);
	for (guint i = 0; i < detours->len; i++) {
		const struct detour *detour = &g_array_index(detours, struct detour, i);
		guint from = graph_find(code, detour->from);
		if (from == NO_NODE)
			continue;
		/* A jump label is a nop or a jump now, and may become the other. */
		bool is_jump = graph_node(code, from)->kind == INSTRUCTION_JUMP;
		const struct graph_node *node = graph_node(code, from);
		add_edge(flow, edges, from,
			 graph_find(code, is_jump ? node->address + node->size : detour->to));
	}
}

static void add_jumps(struct flow *flow, GArray *edges, guint number)
{
	const struct graph_node *node = graph_node(flow->code, number);
	bool jumps = node->kind == INSTRUCTION_JUMP || node->kind == INSTRUCTION_BRANCH;
	guint next;
	for (struct edge_walk walk = graph_successors(flow->code, number);
	     jumps && edge_next(&walk, &next);)
		add_edge(flow, edges, number, next);
	flow->has_unread_switch |= node->indirection == INDIRECT_COMPUTED;
	if (node->kind == INSTRUCTION_RETURN || node->indirection == INDIRECT_POINTER ||
	    (jumps && node->target && !graph_holds(flow->code, node->target) &&
	     !add_feature_test(flow, edges, number)))
		flow->flags[number] |= NODE_LEAVES;
}

static void add_runs(struct flow *flow, GArray *edges)
{
	flow->flags[graph_entry(flow->code)] |= NODE_IS_LED_TO;
	for (guint i = 0; i < graph_size(flow->code); i++) {
		const struct graph_node *node = graph_node(flow->code, i);
		bool is_led_to = flow->flags[i] & NODE_IS_LED_TO;
		if (!is_led_to && !node->is_padding)
			flow->flags[i] |= NODE_STARTS_UNSEEN;
		if (node->runs_on && node->kind != INSTRUCTION_BRANCH &&
		    !(flow->flags[i] & NODE_ENDS) && (is_led_to || !node->is_padding))
			add_edge(flow, edges, i,
				 graph_find(flow->code, node->address + node->size));
	}
}

/* Code that nothing else leads to is a case of a switch whose table could not be read. */
static void add_unread_cases(struct flow *flow, GArray *edges)
{
	for (guint i = 0; flow->has_unread_switch && i < graph_size(flow->code); i++) {
		if (!(flow->flags[i] & NODE_STARTS_UNSEEN))
			continue;
		flow->flags[i] &= ~NODE_STARTS_UNSEEN;
		for (guint jump = 0; jump < graph_size(flow->code); jump++)
			if (graph_node(flow->code, jump)->indirection == INDIRECT_COMPUTED)
				add_edge(flow, edges, jump, i);
	}
}

static void search_in_depth(struct flow *flow, guint start, guint *edges_done, guint *clock)
{
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(stack, start);
	flow->finished[start] = NO_NODE;
	while (stack->len) {
		guint node = g_array_index(stack, guint, stack->len - 1);
		struct nodes next = flow_successors(flow, node);
		if (edges_done[node] == next.count) {
			flow->finished[node] = ++*clock;
			stack->len--;
			continue;
		}
		guint other = next.items[edges_done[node]++];
		if (!flow->finished[other]) {
			flow->finished[other] = NO_NODE;
			g_array_append_val(stack, other);
		}
	}
}

static void order_nodes(struct flow *flow)
{
	guint size = graph_size(flow->code), clock = 0;
	g_autofree guint *edges_done = g_new0(guint, size);
	flow->finished = g_new0(guint, size);
	search_in_depth(flow, graph_entry(flow->code), edges_done, &clock);
	for (guint i = 0; i < size; i++)
		if (!flow->finished[i])
			search_in_depth(flow, i, edges_done, &clock);
}

static struct flow *flow_new(debug_info *info, const struct body *body)
{
	struct flow *flow = g_new0(struct flow, 1);
	flow->code = read_graph(info, body);
	if (!flow->code)
		return flow;
	guint size = graph_size(flow->code);
	flow->flags = g_new0(uint8_t, size);
	mark_ending_calls(flow, &body->function, 0);
	g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct link));
	for (guint i = 0; i < size; i++)
		add_jumps(flow, edges, i);
	add_detours(flow, info, edges);
	add_runs(flow, edges);
	add_unread_cases(flow, edges);
	flow->out = links_new(edges, size, false);
	flow->in = links_new(edges, size, true);
	order_nodes(flow);
	return flow;
}

static void flow_free(struct flow *flow)
{
	if (!flow)
		return;
	graph_free(flow->code);
	links_clear(&flow->out);
	links_clear(&flow->in);
	g_free(flow->flags);
	g_free(flow->finished);
	g_free(flow);
}

struct flow *flow_of(debug_info *info, struct body *body)
{
	if (!body->flow) {
		body->flow = flow_new(info, body);
		body->free_flow = flow_free;
	}
	return body->flow->code ? body->flow : NULL;
}

const graph *flow_graph(const struct flow *flow)
{
	return flow->code;
}

static struct nodes ends_of(const struct links *links, guint node)
{
	return (struct nodes){ links->ends + links->firsts[node],
			       links->firsts[node + 1] - links->firsts[node] };
}

struct nodes flow_successors(const struct flow *flow, guint node)
{
	return ends_of(&flow->out, node);
}

struct nodes flow_predecessors(const struct flow *flow, guint node)
{
	return ends_of(&flow->in, node);
}

bool flow_starts_unseen(const struct flow *flow, guint node)
{
	return flow->flags[node] & NODE_STARTS_UNSEEN;
}

bool flow_leaves_at(const struct flow *flow, guint node)
{
	return flow->flags[node] & NODE_LEAVES;
}

bool flow_goes_back(const struct flow *flow, guint from, guint to)
{
	return flow->finished[to] >= flow->finished[from];
}

/* x86 jumps end in their distance, of one byte or four. */
static bool holds_jump(struct bytes code, int64_t target)
{
	for (size_t end = 2; end <= code.size; end++) {
		const uint8_t *after = code.data + end;
		int64_t distance = target - (int64_t)end;
		if (distance == (int8_t)after[-1] && (after[-2] == 0xeb || after[-2] >> 4 == 7))
			return true;
		uint32_t long_distance = GUINT32_TO_LE((uint32_t)distance);
		if (end > sizeof(long_distance) &&
		    !memcmp(after - sizeof(long_distance), &long_distance, sizeof(long_distance)))
			return true;
	}
	return false;
}

bool flow_may_jump_to(debug_info *info, const struct die *function, uint64_t start,
		      uint64_t address)
{
	if (debug_info_arch(info)->machine == EM_AARCH64)
		return true;
	struct list_entry range;
	struct list_walk walk = die_ranges(function);
	for (unsigned i = 0; i < MAX_PIECES && list_next(&walk, &range); i++) {
		uint64_t low = MAX(range.low, start);
		struct bytes code = elf_file_bytes_at(debug_info_code(info), low);
		code.size = MIN(code.size, range.high - low);
		if (low < range.high && holds_jump(code, (int32_t)(address - low)))
			return true;
	}
	return false;
}

guint flow_call_count(const struct flow *flow)
{
	guint count = 0;
	for (guint i = 0; i < graph_size(flow->code); i++) {
		const struct graph_node *node = graph_node(flow->code, i);
		count +=
			node->kind == INSTRUCTION_CALL || (node->target && flow_leaves_at(flow, i));
	}
	return count;
}

uint64_t flow_last_jump_back(const struct flow *flow, uint64_t address)
{
	guint node = graph_find(flow->code, address);
	struct nodes before = node == NO_NODE ? (struct nodes){ 0 } : flow_predecessors(flow, node);
	uint64_t last = 0;
	for (guint i = 0; i < before.count; i++)
		if (before.items[i] >= node)
			last = MAX(last, graph_node(flow->code, before.items[i])->address);
	return last;
}

uint64_t flow_jump_target(const struct flow *flow, uint64_t address)
{
	guint node = graph_find(flow->code, address);
	return node != NO_NODE && graph_node(flow->code, node)->kind == INSTRUCTION_JUMP
		       ? graph_node(flow->code, node)->target
		       : 0;
}

bool flow_walk_back(const struct flow *flow, uint64_t address,
		    enum flow_verdict (*visit)(uint64_t address, void *data), void *data)
{
	guint start = graph_find(flow->code, address);
	if (start == NO_NODE)
		return false;
	g_autofree bool *seen = g_new0(bool, graph_size(flow->code));
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	bool reached_entry = start == graph_entry(flow->code);
	struct nodes before = flow_predecessors(flow, start);
	g_array_append_vals(pending, before.items, before.count);
	while (pending->len) {
		guint node = g_array_index(pending, guint, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (seen[node])
			continue;
		seen[node] = true;
		if (visit(graph_node(flow->code, node)->address, data) == FLOW_STOP)
			continue;
		reached_entry |= node == graph_entry(flow->code);
		before = flow_predecessors(flow, node);
		g_array_append_vals(pending, before.items, before.count);
	}
	return reached_entry;
}
