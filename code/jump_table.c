/*
 * A switch jumps to an entry of a table, or in position-independent code to the sum of an entry and
 * the table's own address:
 *
 *   cmp    $5,%eax             the last index
 *   ja     default
 *   lea    table(%rip),%rdx    often moved far up, out of a loop
 *   movslq (%rdx,%rax,4),%rax
 *   add    %rdx,%rax
 *   jmp    *%rax
 *
 * This goes back from the jump to the instructions that made its target, and adds them up.
 */
#include "code/jump_table.h"

#include <elf.h>

#include "elf/disassembler.h"

enum {
	MAX_NESTING = 8,
	MAX_STEPS_BACK = 1 << 16, /* For all the registers of one jump. */
	MAX_STEPS_TO_BOUND = 24,
	MAX_CASES = 1 << 16,
	/* Those of ax, cx, dx, si, di and r8 to r11, which a call may change. */
	X86_CALL_WRITES = 0x0fc7,
};

/* A constant, plus an entry of a table if `entry_size` is set, plus something unknown. */
struct sum {
	uint64_t constant;
	uint64_t table;
	unsigned entry_size;
	bool has_unknown;
	bool was_added; /* The last instruction that made it was an addition. */
};

static const struct sum unknown = { .has_unknown = true };

struct search {
	const graph *flow;
	unsigned steps;
};

static bool read_operation(const graph *flow, guint number, struct x86_operation *operation)
{
	struct code code = graph_code(flow, number);
	return disassembler_read_operation(&code, operation);
}

/* The nearest instruction before @from that writes @reg, on any path; or NO_NODE. */
static guint find_writer(struct search *search, guint from, unsigned reg,
			 struct x86_operation *operation)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, from);
	for (guint i = 0, before; i < pending->len && search->steps++ < MAX_STEPS_BACK; i++) {
		struct edge_walk walk =
			graph_predecessors(search->flow, g_array_index(pending, guint, i));
		while (edge_next(&walk, &before)) {
			if (!g_hash_table_add(seen, GUINT_TO_POINTER(before)))
				continue;
			if (graph_node(search->flow, before)->kind == INSTRUCTION_CALL &&
			    X86_CALL_WRITES >> reg & 1)
				continue;
			if (read_operation(search->flow, before, operation) &&
			    operation->written >> reg & 1)
				return before;
			g_array_append_val(pending, before);
		}
	}
	return NO_NODE;
}

static struct sum add(struct sum left, struct sum right)
{
	struct sum total = left.entry_size ? left : right;
	total.constant = left.constant + right.constant;
	total.has_unknown =
		left.has_unknown || right.has_unknown || (left.entry_size && right.entry_size);
	total.was_added = true;
	return total;
}

static struct sum sum_of_register(struct search *search, guint at, unsigned reg, unsigned depth);

static struct sum sum_of_address(struct search *search, guint at, const struct x86_operand *memory,
				 unsigned depth)
{
	struct sum total = { .constant = memory->number };
	if (memory->reg != X86_NO_REGISTER)
		total = add(total, sum_of_register(search, at, memory->reg, depth));
	if (memory->index != X86_NO_REGISTER)
		total = add(total, memory->scale == 1
					   ? sum_of_register(search, at, memory->index, depth)
					   : unknown);
	total.was_added = memory->reg != X86_NO_REGISTER && memory->index != X86_NO_REGISTER;
	return total;
}

static struct sum sum_of_operand(struct search *search, guint at, const struct x86_operand *operand,
				 unsigned depth)
{
	if (operand->kind == X86_OPERAND_NUMBER)
		return (struct sum){ .constant = operand->number };
	if (operand->kind == X86_OPERAND_REGISTER)
		return sum_of_register(search, at, operand->reg, depth);
	if (operand->kind != X86_OPERAND_MEMORY || operand->size < sizeof(uint32_t))
		return unknown;
	struct sum address = sum_of_address(search, at, operand, depth);
	if (!address.has_unknown || address.entry_size ||
	    !elf_file_section_at(graph_file(search->flow)->file, address.constant))
		return unknown;
	return (struct sum){ .table = address.constant, .entry_size = operand->size };
}

static struct sum sum_of_register(struct search *search, guint at, unsigned reg, unsigned depth)
{
	struct x86_operation made;
	guint writer = depth < MAX_NESTING && reg < X86_REGISTERS
			       ? find_writer(search, at, reg, &made)
			       : NO_NODE;
	if (writer == NO_NODE)
		return unknown;
	switch (made.action) {
	case X86_MOVE:
	case X86_MOVE_SIGNED:
		return sum_of_operand(search, writer, &made.from, depth + 1);
	case X86_LOAD_ADDRESS:
		return sum_of_address(search, writer, &made.from, depth + 1);
	case X86_ADD:
		return add(sum_of_register(search, writer, reg, depth + 1),
			   sum_of_operand(search, writer, &made.from, depth + 1));
	default:
		return unknown;
	}
}

static guint only_predecessor(const graph *flow, guint number)
{
	struct edge_walk walk = graph_predecessors(flow, number);
	guint only, other;
	return edge_next(&walk, &only) && !edge_next(&walk, &other) ? only : NO_NODE;
}

/* Whether the branch is one of ja, jae, jb and jbe, which test an index against a length. */
static bool is_unsigned_test(const graph *flow, guint branch)
{
	struct code code = graph_code(flow, branch);
	unsigned condition = code.bytes.data[code.bytes.data[0] == 0x0f] & 0xe;
	return condition == 2 || condition == 6;
}

/* How many entries the test before the jump allows at most. */
static uint64_t count_entries(const graph *flow, guint jump)
{
	bool is_tested = false;
	guint at = only_predecessor(flow, jump);
	for (unsigned step = 0; at != NO_NODE && step < MAX_STEPS_TO_BOUND; step++) {
		struct x86_operation made;
		if (graph_node(flow, at)->kind == INSTRUCTION_BRANCH) {
			if (is_tested || !is_unsigned_test(flow, at))
				break;
			is_tested = true;
		} else if (is_tested && read_operation(flow, at, &made) &&
			   made.action == X86_COMPARE) {
			return made.from.kind == X86_OPERAND_NUMBER && made.from.number < MAX_CASES
				       ? made.from.number + 1
				       : MAX_CASES;
		}
		at = only_predecessor(flow, at);
	}
	return MAX_CASES;
}

/* Where the next thing that the function names starts, which may be another table. */
static uint64_t find_table_end(const graph *flow, uint64_t table)
{
	uint64_t end = UINT64_MAX;
	for (guint i = 0; i < graph_size(flow); i++)
		if (graph_node(flow, i)->memory > table)
			end = MIN(end, graph_node(flow, i)->memory);
	return end;
}

static void read_cases(const graph *flow, guint jump, const struct sum *target, GArray *cases)
{
	struct bytes table = elf_file_bytes_at(graph_file(flow)->file, target->table);
	table.size = MIN(table.size, find_table_end(flow, target->table) - target->table);
	struct reader entries = reader_start(table, 0);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (uint64_t left = count_entries(flow, jump); left; left--) {
		uint64_t address =
			target->constant +
			(target->constant ? (uint64_t)reader_int(&entries, target->entry_size)
					  : reader_uint(&entries, target->entry_size));
		guint number = graph_find(flow, address);
		/* clang lets a case that cannot happen lead to the function's end. */
		bool is_end = !graph_holds(flow, address) && graph_holds(flow, address - 1);
		if (entries.failed || (number == NO_NODE && !is_end))
			break;
		if (number != NO_NODE && g_hash_table_add(seen, GUINT_TO_POINTER(number)))
			g_array_append_val(cases, number);
	}
}

static enum indirection read_x86(const graph *flow, guint jump, GArray *cases)
{
	struct x86_operation made;
	if (!read_operation(flow, jump, &made))
		return INDIRECT_POINTER;
	struct sum target = sum_of_operand(&(struct search){ flow }, jump, &made.to, 0);
	if (target.entry_size && !target.has_unknown)
		read_cases(flow, jump, &target, cases);
	/* A table of functions may start with the very one that jumps through it. */
	if (cases->len == 1 && g_array_index(cases, guint, 0) == graph_entry(flow))
		g_array_set_size(cases, 0);
	if (cases->len)
		return INDIRECT_TABLE;
	return target.was_added ? INDIRECT_COMPUTED : INDIRECT_POINTER;
}

static uint32_t arm64_word(const graph *flow, guint number)
{
	struct reader reader = reader_start(graph_code(flow, number).bytes, 0);
	return (uint32_t)reader_uint(&reader, sizeof(uint32_t));
}

/* Both compilers end a switch with `add xN, BASE, ENTRY` and `br xN`. */
static enum indirection read_arm64(const graph *flow, guint jump)
{
	unsigned reg = arm64_word(flow, jump) >> 5 & 31;
	guint at = only_predecessor(flow, jump);
	for (unsigned step = 0; at != NO_NODE && step < MAX_STEPS_TO_BOUND; step++) {
		uint32_t word = arm64_word(flow, at);
		if ((word & 31) == reg && graph_node(flow, at)->kind == INSTRUCTION_PLAIN)
			return word >> 24 == 0x8b ? INDIRECT_COMPUTED : INDIRECT_POINTER;
		at = only_predecessor(flow, at);
	}
	return INDIRECT_POINTER;
}

enum indirection jump_table_read(const graph *flow, guint jump, GArray *cases)
{
	return graph_code(flow, jump).machine == EM_AARCH64 ? read_arm64(flow, jump)
							    : read_x86(flow, jump, cases);
}
