#include "trace/why/routine.h"

#include "dwarf/read/die_type.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/flow.h"
#include "elf/disassembler.h"
#include "elf/x86_encoding.h"
#include "probe/plan/site_checks.h"

#define THUNK_PREFIX "__x86_indirect_thunk_"

enum {
	SHORT_BRANCH_OPCODE = 0x70,
	CONDITION_MASK = 0x0f,
	WIDE_SWAP_OPCODE = 0xc7, /* cmpxchg8b and cmpxchg16b. */
};

static uint8_t register_of_thunk(const char *name)
{
	static const char *const names[X86_REGISTERS] = { "rax", "rcx", "rdx", "rbx", "rsp", "rbp",
							  "rsi", "rdi", "r8",  "r9",  "r10", "r11",
							  "r12", "r13", "r14", "r15" };
	for (unsigned i = 0; g_str_has_prefix(name, THUNK_PREFIX) && i < X86_REGISTERS; i++)
		if (g_str_equal(name + strlen(THUNK_PREFIX), names[i]))
			return (uint8_t)i;
	return X86_NO_REGISTER;
}

bool function_is_traced(target *opened, uint64_t address)
{
	const struct symbol *fentry = symbol_table_find(opened->symbols, "__fentry__");
	struct code code = target_code(opened, address);
	return code.address == address &&
	       instruction_entry_padding(&code, fentry ? fentry->address : 0) >
		       instruction_landing_pad(code.machine, code.bytes);
}

static void name_callee(target *opened, const struct graph_node *node, struct op *made)
{
	const struct elf_section *section = elf_file_section_at(opened->image->code, node->target);
	if (opened->functions && (!section || strstr(section->name, "plt"))) {
		const got *slots = function_map_got(opened->functions);
		const char *name = node->target ? got_slot_of_stub(slots, node->target).name
						: got_slot_at(slots, node->memory).name;
		made->callee_name = name && *name ? name : NULL;
	} else if (node->target) {
		made->callee = node->target;
		made->callee_name = symbol_starting_at(opened->symbols, node->target);
		/* The first thunk is also where the array of all starts. */
		if (!g_strcmp0(made->callee_name, THUNK_PREFIX "array"))
			made->callee_name = THUNK_PREFIX "rax";
	}
}

static uint8_t result_register(target *opened, const struct op *call)
{
	if (opened->text)
		return call->callee_name && g_str_has_prefix(call->callee_name, "__put_user_")
			       ? X86_CX
			       : X86_AX;
	/* GCC keeps values even in %rax across a call that it knows to leave that alone. */
	struct die function;
	struct type_info info = { TYPE_UNKNOWN };
	if (call->callee && debug_info_function_at(opened->debug, call->callee, &function) &&
	    function.unit->language != DW_LANG_Mips_Assembler && die_name(&function))
		type_resolve(die_type(&function), &info);
	return info.kind == TYPE_VOID ? X86_NO_REGISTER : X86_AX;
}

/* A kernel returns, and calls through pointers, by way of thunks. */
static void read_callee(target *opened, const struct graph_node *node, const char *import,
			struct op *made)
{
	const struct x86_operand *operand = &made->operation.to;
	if (import)
		made->callee_name = import;
	else
		name_callee(opened, node, made);
	/* A kernel patches its calls through fixed pointers into other code. */
	bool is_fixed = operand->reg == X86_NO_REGISTER && operand->index == X86_NO_REGISTER;
	if (!node->target && !made->callee_name && !(is_fixed && opened->text))
		made->pointer = *operand;
	const char *name = made->callee_name ? made->callee_name : "";
	if (register_of_thunk(name) != X86_NO_REGISTER)
		made->pointer =
			(struct x86_operand){ X86_OPERAND_REGISTER, register_of_thunk(name) };
	if (g_str_equal(name, "__x86_return_thunk"))
		made->exit = EXIT_RETURN;
	if (g_str_equal(name, "__fentry__"))
		made->kind = OP_PLAIN;
	/* The kernel patches a static call to lead wherever it is set to. */
	if (made->pointer.kind || g_str_has_prefix(name, "__SCT__")) {
		made->callee = 0;
		made->callee_name = NULL;
	}
	made->result = result_register(opened, made);
	made->is_traced =
		opened->text &&
		(made->pointer.kind || (made->callee && function_is_traced(opened, made->callee)));
}

static uint32_t test_of_choice(struct bytes bytes)
{
	struct x86_encoding encoding = { 0 };
	struct condition moves = { 0 };
	x86_encoding_read(bytes, true, &encoding);
	const uint8_t branch[] = { SHORT_BRANCH_OPCODE | (encoding.opcode & CONDITION_MASK), 0 };
	condition_of_branch(EM_X86_64, (struct bytes){ branch, sizeof(branch) }, true, &moves);
	return moves.test;
}

static void read_kind(const struct graph_node *node, struct code code, struct op *made)
{
	struct condition taken;
	if (node->kind == INSTRUCTION_CALL) {
		made->kind = OP_CALL;
	} else if (made->operation.action == X86_MOVE_IF) {
		made->kind = OP_CHOICE;
		made->test = test_of_choice(code.bytes);
	} else if (node->kind == INSTRUCTION_BRANCH &&
		   condition_of_branch(code.machine, code.bytes, true, &taken) &&
		   g_str_equal(taken.reg, "flags")) {
		made->kind = OP_BRANCH;
		made->test = taken.test;
	}
}

static void link_ops(struct routine *code, guint from, guint to)
{
	GArray *next = routine_op(code, from)->next;
	for (guint i = 0; i < next->len; i++)
		if (op_link(next, i) == to)
			return;
	g_array_append_val(next, to);
	g_array_append_val(routine_op(code, to)->previous, from);
}

static void read_op(struct routine *code, const struct flow *flow, guint number,
		    GHashTable *imports)
{
	const struct graph_node *node = graph_node(flow_graph(flow), number);
	struct code bytes = graph_code(flow_graph(flow), number);
	struct op *made = routine_op(code, number);
	uint64_t end = node->address + node->size, distance = end - sizeof(uint32_t);
	const char *import =
		imports && node->target == end ? g_hash_table_lookup(imports, &distance) : NULL;
	made->address = node->address;
	made->size = node->size;
	if (!disassembler_read_operation(&bytes, &made->operation))
		made->operation.action = X86_NOTHING;
	read_kind(node, bytes, made);
	made->taken = import ? NO_NODE : graph_find(flow_graph(flow), node->target);
	if (node->kind == INSTRUCTION_RETURN)
		made->exit = EXIT_RETURN;
	else if (made->kind != OP_CALL && (import || flow_leaves_at(flow, number)))
		made->exit = EXIT_TAIL_CALL;
	if (made->kind == OP_CALL || made->exit == EXIT_TAIL_CALL)
		read_callee(code->opened, node, import, made);
	if (node->kind != INSTRUCTION_PLAIN)
		made->operation.action = X86_NOTHING;

	if ((made->exit && made->kind != OP_BRANCH) ||
	    !g_strcmp0(made->callee_name, "__stack_chk_fail"))
		return;
	made->is_trap = instruction_is_trap(bytes.machine, bytes.bytes);
	if (made->kind == OP_CALL && (import || made->pointer.kind) &&
	    graph_find(flow_graph(flow), end) != NO_NODE)
		link_ops(code, number, number + 1);
	struct nodes next = flow_successors(flow, number);
	for (guint i = 0; i < next.count; i++)
		link_ops(code, number, next.items[i]);
}

/* A probe on the call of ftrace takes far longer to add than one on the next instruction. */
static guint choose_first_probe(const struct routine *code)
{
	guint number = code->entry;
	struct code bytes = target_code(code->opened, code->address);
	const struct symbol *fentry = symbol_table_find(code->opened->symbols, "__fentry__");
	if (code->opened->text && bytes.address == code->address)
		number = routine_find(code, code->address +
						    instruction_entry_padding(
							    &bytes, fentry ? fentry->address : 0));
	if (number != NO_NODE && routine_can_probe(code, number) &&
	    routine_op(code, number)->previous->len <= 1)
		return number;
	number = code->entry;
	/* No probe is ever on an endbr: the kernel moves it on. */
	if (instruction_landing_pad(bytes.machine,
				    elf_file_bytes_at(code->opened->image->code, code->address)))
		number++;
	return number < code->ops->len && routine_can_probe(code, number) ? number : NO_NODE;
}

/*
 * The slab allocator's lockless paths, which every task runs all the time. With probes on the
 * branches around such a swap, a guest under QEMU's emulation gets wrong flags and crashes.
 */
static bool swaps_two_words(const struct routine *code)
{
	for (guint i = 0; code->opened->text && i < code->ops->len; i++) {
		const struct op *one = routine_op(code, i);
		struct x86_encoding encoding;
		if ((one->callee_name && strstr(one->callee_name, "cmpxchg16b")) ||
		    (x86_encoding_read(elf_file_bytes_at(code->opened->image->code, one->address),
				       true, &encoding) &&
		     encoding.map == X86_MAP_0F && encoding.opcode == WIDE_SWAP_OPCODE &&
		     encoding.reg == 1))
			return true;
	}
	return false;
}

struct routine *routine_new(target *opened, uint64_t address, GHashTable *imports,
			    const char **obstacle)
{
	struct site entry = site_at_address(opened->debug, address);
	*obstacle = "has no debug info";
	if (!entry.function.unit)
		return NULL;
	*obstacle = "is not a compiled function that kp can decode";
	const struct flow *flow =
		entry.kind == SITE_ENTRY && !site_is_assembly(&entry)
			? flow_of(opened->debug, debug_info_body(opened->debug, &entry.function))
			: NULL;
	if (!flow)
		return NULL;
	struct routine *code = g_new(struct routine, 1);
	const char *name = die_name(&entry.function);
	*code = (struct routine){ opened,
				  name ? name : "a function",
				  address,
				  entry.function,
				  g_array_new(FALSE, TRUE, sizeof(struct op)),
				  graph_entry(flow_graph(flow)) };
	g_array_set_size(code->ops, graph_size(flow_graph(flow)));
	for (guint i = 0; i < code->ops->len; i++) {
		routine_op(code, i)->next = g_array_new(FALSE, FALSE, sizeof(guint));
		routine_op(code, i)->previous = g_array_new(FALSE, FALSE, sizeof(guint));
	}
	for (guint i = 0; i < code->ops->len; i++)
		read_op(code, flow, i, imports);
	code->first_probe = choose_first_probe(code);
	*obstacle = code->first_probe == NO_NODE ? "cannot be probed" : NULL;
	if (swaps_two_words(code))
		*obstacle = "is lockless code that is not safe to probe";
	if (*obstacle)
		g_clear_pointer(&code, routine_free);
	return code;
}

void routine_free(struct routine *code)
{
	if (!code)
		return;
	for (guint i = 0; i < code->ops->len; i++) {
		g_array_unref(routine_op(code, i)->next);
		g_array_unref(routine_op(code, i)->previous);
	}
	g_array_unref(code->ops);
	g_free(code);
}

static int compare_address(const void *key, const void *element)
{
	const struct op *one = element;
	uint64_t address = *(const uint64_t *)key;
	return address < one->address ? -1 : address - one->address >= one->size;
}

guint routine_find(const struct routine *code, uint64_t address)
{
	const struct op *found = bsearch(&address, code->ops->data, code->ops->len,
					 sizeof(struct op), compare_address);
	return found ? (guint)(found - routine_op(code, 0)) : NO_NODE;
}

bool routine_can_probe(const struct routine *code, guint number)
{
	return site_is_allowed(code->opened, routine_op(code, number)->address,
			       &(struct plan_options){ 0 }, NULL);
}

bool routine_needs_probe(const struct routine *code, guint number)
{
	const struct op *one = routine_op(code, number);
	/* The cases of a switch tell which of them was chosen. */
	for (guint i = 0; i < one->previous->len; i++)
		if (routine_op(code, op_link(one->previous, i))->next->len > 2)
			return true;
	return one->kind == OP_BRANCH || one->kind == OP_CHOICE || one->exit || one->pointer.kind;
}

guint op_follow(const struct op *branch, guint number, bool is_taken)
{
	if (!is_taken)
		return number + 1;
	return branch->exit ? NO_NODE : branch->taken;
}

void op_apply(const struct op *one, struct origins *state, guint step, bool moves)
{
	if (one->kind != OP_CALL)
		origins_apply(state, &one->operation, step, moves);
	else
		origins_call(state, step, one->result);
}
