#include "tests/vm/random_trees.h"

#include <inttypes.h>
#include <stdio.h>

#define PROGRAM_START UINT64_C(0x500000000000)
#define PROGRAM_END UINT64_C(0x800000000000)
#define KERNEL_START UINT64_C(0xffff800000000000)
#define KERNEL_END UINT64_C(0xffffffffff800000)

unsigned random_below(unsigned end)
{
	return (unsigned)g_random_int_range(0, (int)end);
}

uint64_t random_number(void)
{
	static const unsigned edges[] = { 0, 1, 6, 7, 8, 15, 16, 31, 32, 63 };
	uint64_t number = g_random_int();
	switch (random_below(5)) {
	case 0:
		return number << 32 | g_random_int();
	case 1:
		return random_below(70);
	default:
		number = UINT64_C(1) << edges[random_below(G_N_ELEMENTS(edges))];
		number += (uint64_t)random_below(3) - 1;
		return random_below(3) ? number : -number;
	}
}

/* Some loads cross the end of the program's page. */
static uint64_t random_address(const struct machine *machine, bool is_user)
{
	if (is_user && !random_below(4))
		return USER_MEMORY + MEMORY_BYTES - random_below(16);
	return (is_user ? USER_MEMORY : machine->kernel_memory) + random_below(MEMORY_BYTES / 2);
}

void fill_memory(struct machine *machine)
{
	for (size_t at = 0; at < MEMORY_BYTES; at += sizeof(uint64_t)) {
		uint64_t word = random_below(2) ? random_number()
						: random_address(machine, random_below(2));
		memcpy(machine->memory + at, &word, sizeof(word));
	}
}

void fill_registers(struct machine *machine)
{
	struct hit_scratch *hit = &machine->hit;
	for (int i = 0; i < USED_REGISTERS; i++) {
		hit->registers[i] = i < 2 ? random_address(machine, i) : random_number();
		hit->entry.registers[i] = i < 2 ? random_address(machine, i) : random_number();
	}
	hit->registers[REGISTER_COUNT - 1] = random_number();
	hit->entry.registers[REGISTER_COUNT - 1] = random_number();
	hit->has_entry_registers = random_below(4) > 0;
	for (int i = 0; i < INPUT_COUNT; i++)
		hit->inputs[i] = (struct slot){ random_number(),
						random_below(8) ? DATUM_READ : DATUM_UNSEEN };
}

const expr *raw_node(expr node)
{
	static GPtrArray *nodes;
	nodes = nodes ? nodes : g_ptr_array_new();
	node.size = 1;
	for (int i = 0; i < MAX_EXPR_OPERANDS && node.operands[i]; i++)
		node.size += node.operands[i]->size;
	g_ptr_array_add(nodes, g_memdup2(&node, sizeof(node)));
	return nodes->pdata[nodes->len - 1];
}

const expr *raw_leaf(enum expr_op op, uint64_t number)
{
	return raw_node((expr){ .op = op, .number = number });
}

static const expr *raw_binary(enum expr_op op, const expr *left, const expr *right)
{
	return raw_node(
		(expr){ .op = op, .is_signed = random_below(2), .operands = { left, right } });
}

static const expr *random_leaf(void)
{
	unsigned kind = random_below(16), reg = 2 + random_below(USED_REGISTERS - 1);
	if (kind < 6)
		return raw_leaf(EXPR_CONSTANT, random_number());
	if (kind == 6)
		return raw_leaf(EXPR_INPUT, random_below(INPUT_COUNT));
	return raw_leaf(kind == 7 ? EXPR_ENTRY_REGISTER : EXPR_REGISTER,
			reg < USED_REGISTERS ? reg : REGISTER_COUNT - 1);
}

static const expr *raw_extend(const expr *operand)
{
	unsigned bits = random_below(2) ? 8U << random_below(3) : 1 + random_below(63);
	return raw_node((expr){ .op = EXPR_EXTEND,
				.is_signed = random_below(2),
				.number = bits,
				.operands = { operand } });
}

/* Most are near a register that points into the right space, or else nearly all would fault. */
static const expr *random_load(unsigned size)
{
	expr node = { .op = EXPR_LOAD, .space = random_below(3), .number = 1 + random_below(8) };
	const expr *address = random_tree(size - 1);
	if (random_below(8)) {
		bool is_user =
			node.space && random_below(16) ? node.space == SPACE_USER : random_below(2);
		const expr *base =
			raw_leaf(random_below(8) ? EXPR_REGISTER : EXPR_ENTRY_REGISTER, is_user);
		address = raw_binary(EXPR_ADD, base,
				     raw_binary(EXPR_AND, address, raw_leaf(EXPR_CONSTANT, 15)));
	}
	node.operands[0] = address;
	return raw_node(node);
}

/* How compilers cut out a bitfield, which the constructors look for. */
static const expr *shift_up_and_down(const expr *operand)
{
	const expr *count = raw_leaf(EXPR_CONSTANT, random_below(66));
	const expr *up = raw_binary(EXPR_SHIFT_LEFT, operand, count);
	return raw_binary(EXPR_SHIFT_RIGHT, random_below(2) ? raw_extend(up) : up, count);
}

static enum expr_op random_operator(void)
{
	return EXPR_ADD + random_below(EXPR_LESS - EXPR_ADD + 1);
}

const expr *random_tree(unsigned size)
{
	if (size <= 1)
		return random_leaf();
	unsigned kind = random_below(16), part = 1 + random_below(size - 1);
	if (kind < 2)
		return random_load(size);
	if (kind < 4)
		return raw_extend(random_tree(size - 1));
	if (kind == 4)
		return shift_up_and_down(random_tree(size - 2));
	const expr *left = random_tree(kind == 5 ? size / 2 : part - 1);
	const expr *right = kind == 5 ? left : random_tree(size - part);
	if (kind != 6)
		return raw_binary(random_operator(), left, right);
	const expr *condition = random_tree(1 + random_below(3));
	if (random_below(2))
		condition = raw_binary(EXPR_LESS, condition, random_leaf());
	return raw_node((expr){ .op = EXPR_SELECT, .operands = { condition, left, right } });
}

/* Its operators lose no bits and cannot fail, so every link shows in the result. */
const expr *random_chain(unsigned length, int side)
{
	static const enum expr_op keeping[] = { EXPR_ADD, EXPR_SUBTRACT, EXPR_XOR };
	const expr *tree = random_leaf();
	while (length--) {
		const expr *leaf = raw_leaf(EXPR_REGISTER, random_below(USED_REGISTERS));
		enum expr_op op = keeping[random_below(G_N_ELEMENTS(keeping))];
		tree = raw_binary(op, side ? leaf : tree, side ? tree : leaf);
	}
	return tree;
}

static const expr *intern_leaf(const expr *node, G_GNUC_UNUSED void *data)
{
	return node->op <= EXPR_INPUT ? expr_leaf(node->op, node->number) : node;
}

const expr *simplified(const expr *raw)
{
	return expr_rewrite(raw, intern_leaf, NULL);
}

void print_tree(const expr *tree)
{
	static const char *const names[] = {
		"constant", "register", "entry", "link", "symbol", "input", "load",
		"extend",   "?:",	"+",	 "-",	 "*",	   "/",	    "%",
		"&",	    "|",	"^",	 "<<",	 ">>",	   "==",    "<"
	};
	printf(" (%s%s", tree->is_signed ? "signed " : "", names[tree->op]);
	if (tree->op < EXPR_SELECT)
		printf(" %#" PRIx64, tree->number);
	if (tree->op == EXPR_LOAD)
		printf(" in space %d", tree->space);
	for (int i = 0; i < MAX_EXPR_OPERANDS && tree->operands[i]; i++)
		print_tree(tree->operands[i]);
	putchar(')');
}

static bool load(void *data, const expr *node, uint64_t address, uint64_t *value)
{
	struct machine *machine = data;
	bool is_kernel = node->space ? node->space == SPACE_KERNEL : address > INT64_MAX;
	uint64_t offset = address - (is_kernel ? machine->kernel_memory : USER_MEMORY);
	*value = 0;
	if (offset <= MEMORY_BYTES - node->number) {
		memcpy(value, machine->memory + offset, node->number);
		return true;
	}
	machine->has_strayed |= is_kernel ? address >= KERNEL_START && address < KERNEL_END
					  : address >= PROGRAM_START && address < PROGRAM_END;
	return false;
}

static enum datum_state lookup(void *data, const expr *node, uint64_t *value)
{
	const struct hit_scratch *hit = &((const struct machine *)data)->hit;
	switch (node->op) {
	case EXPR_REGISTER:
		*value = hit->registers[node->number];
		return DATUM_READ;
	case EXPR_ENTRY_REGISTER:
		*value = hit->entry.registers[node->number];
		return hit->has_entry_registers ? DATUM_READ : DATUM_UNAVAILABLE;
	case EXPR_INPUT:
		*value = hit->inputs[node->number].number;
		return hit->inputs[node->number].state;
	default:
		return DATUM_ABSENT;
	}
}

static struct outcome outcome_of(enum datum_state state, uint64_t number)
{
	return (struct outcome){ state, state == DATUM_READ ? number : 0 };
}

struct outcome by_evaluator(const expr *tree, struct machine *machine)
{
	uint64_t number = 0;
	enum datum_state state =
		expr_evaluate(tree, &(struct expr_machine){ lookup, load, machine }, &number);
	return outcome_of(state, number);
}

static __int128 widen(uint64_t number, bool is_signed)
{
	return is_signed ? (__int128)(int64_t)number : (__int128)number;
}

/* In 128 bits nothing overflows, and so no edge needs a case of its own. */
static uint64_t calculate(enum expr_op op, __int128 left, __int128 right)
{
	unsigned count = (unsigned)MIN((uint64_t)right, 64);
	switch (op) {
	case EXPR_ADD:
		return (uint64_t)(left + right);
	case EXPR_SUBTRACT:
		return (uint64_t)(left - right);
	case EXPR_MULTIPLY:
		return (uint64_t)left * (uint64_t)right;
	case EXPR_DIVIDE:
		return (uint64_t)(left / right);
	case EXPR_MODULO:
		return (uint64_t)(left % right);
	case EXPR_AND:
		return (uint64_t)(left & right);
	case EXPR_OR:
		return (uint64_t)(left | right);
	case EXPR_XOR:
		return (uint64_t)(left ^ right);
	case EXPR_SHIFT_LEFT:
		return (uint64_t)((unsigned __int128)left << count);
	case EXPR_SHIFT_RIGHT:
		return (uint64_t)(left >> count);
	case EXPR_EQUAL:
		return left == right;
	default:
		return left < right;
	}
}

struct outcome by_plain_c(const expr *tree, struct machine *machine)
{
	uint64_t number = tree->number;
	if (!tree->operands[0]) {
		enum datum_state state = tree->op ? lookup(machine, tree, &number) : DATUM_READ;
		return outcome_of(state, number);
	}
	struct outcome left = by_plain_c(tree->operands[0], machine);
	if (left.state != DATUM_READ)
		return left;
	if (tree->op == EXPR_SELECT)
		return by_plain_c(tree->operands[left.number ? 1 : 2], machine);
	if (tree->op == EXPR_LOAD) {
		bool is_read = load(machine, tree, left.number, &number);
		return outcome_of(is_read ? DATUM_READ : DATUM_FAULT, number);
	}
	if (tree->op == EXPR_EXTEND) {
		__int128 top = widen(left.number << (64 - number), tree->is_signed);
		return outcome_of(DATUM_READ, (uint64_t)(top >> (64 - number)));
	}
	struct outcome right = by_plain_c(tree->operands[1], machine);
	if (right.state != DATUM_READ)
		return right;
	if ((tree->op == EXPR_DIVIDE || tree->op == EXPR_MODULO) && !right.number)
		return outcome_of(DATUM_UNAVAILABLE, 0);
	return outcome_of(DATUM_READ, calculate(tree->op, widen(left.number, tree->is_signed),
						widen(right.number, tree->is_signed)));
}
