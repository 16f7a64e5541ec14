#include "value/expr.h"

enum {
	WORD_BITS = 64,
	HASH_FACTOR = 1000003,
	SMALL_TREE_NODES = 32,
};

static guint hash_node(const void *data)
{
	const expr *node = data;
	uint64_t hash = node->number * HASH_FACTOR + node->op + (uintptr_t)node->name;
	for (int i = 0; i < MAX_EXPR_OPERANDS; i++)
		hash = hash * HASH_FACTOR + (uintptr_t)node->operands[i];
	return (guint)(hash ^ hash >> 32);
}

static gboolean is_same_node(const void *left, const void *right)
{
	const expr *a = left, *b = right;
	return a->op == b->op && a->space == b->space && a->is_signed == b->is_signed &&
	       a->number == b->number && a->name == b->name && a->operands[0] == b->operands[0] &&
	       a->operands[1] == b->operands[1] && a->operands[2] == b->operands[2];
}

static bool is_nothing(const expr *node)
{
	return node->op == EXPR_DIVIDE && !node->is_signed &&
	       node->operands[0] == node->operands[1] && node->operands[0]->op == EXPR_CONSTANT &&
	       !node->operands[0]->number;
}

static const expr *intern(expr node)
{
	static GMutex lock;
	static GHashTable *nodes;
	uint64_t size = 1;
	node.ops = 1U << node.op;
	for (int i = 0; i < MAX_EXPR_OPERANDS && node.operands[i]; i++) {
		/* What needs a number that never exists has none either. */
		if (is_nothing(node.operands[i]) && (!i || node.op != EXPR_SELECT))
			return node.operands[i];
		size += node.operands[i]->size;
		node.ops |= node.operands[i]->ops;
	}
	node.size = (unsigned)MIN(size, G_MAXINT);

	g_mutex_lock(&lock);
	nodes = nodes ? nodes : g_hash_table_new(hash_node, is_same_node);
	expr *known = g_hash_table_lookup(nodes, &node);
	if (!known) {
		known = g_memdup2(&node, sizeof(node));
		g_hash_table_add(nodes, known);
	}
	g_mutex_unlock(&lock);
	return known;
}

uint64_t extend_bits(uint64_t number, unsigned bits, bool is_signed)
{
	if (!bits || bits >= WORD_BITS)
		return number;
	uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
	return ((number & ~(UINT64_MAX << bits)) ^ sign) - sign;
}

uint64_t swap_bytes(uint64_t number, unsigned size)
{
	return GUINT64_SWAP_LE_BE(number) >> (WORD_BITS - size * CHAR_BIT);
}

/* By magnitudes, so that the lowest number divided by -1 wraps round and does not trap. */
static uint64_t divide(const expr *node, uint64_t left, uint64_t right)
{
	uint64_t left_sign = node->is_signed ? -(left >> (WORD_BITS - 1)) : 0;
	uint64_t right_sign = node->is_signed ? -(right >> (WORD_BITS - 1)) : 0;
	left = (left ^ left_sign) - left_sign;
	right = (right ^ right_sign) - right_sign;
	uint64_t sign = node->op == EXPR_DIVIDE ? left_sign ^ right_sign : left_sign;
	return ((node->op == EXPR_DIVIDE ? left / right : left % right) ^ sign) - sign;
}

static uint64_t shift_right(uint64_t number, uint64_t count, bool is_signed)
{
	if (is_signed)
		return (uint64_t)((int64_t)number >> MIN(count, WORD_BITS - 1));
	return count < WORD_BITS ? number >> count : 0;
}

bool expr_apply(const expr *node, uint64_t left, uint64_t right, uint64_t *result)
{
	switch (node->op) {
	case EXPR_ADD:
		*result = left + right;
		return true;
	case EXPR_SUBTRACT:
		*result = left - right;
		return true;
	case EXPR_MULTIPLY:
		*result = left * right;
		return true;
	case EXPR_AND:
		*result = left & right;
		return true;
	case EXPR_OR:
		*result = left | right;
		return true;
	case EXPR_XOR:
		*result = left ^ right;
		return true;
	case EXPR_SHIFT_LEFT:
		*result = right < WORD_BITS ? left << right : 0;
		return true;
	case EXPR_SHIFT_RIGHT:
		*result = shift_right(left, right, node->is_signed);
		return true;
	case EXPR_EQUAL:
		*result = left == right;
		return true;
	case EXPR_LESS:
		*result = node->is_signed ? (int64_t)left < (int64_t)right : left < right;
		return true;
	default:
		*result = right ? divide(node, left, right) : 0;
		return right != 0;
	}
}

const expr *expr_leaf(enum expr_op op, uint64_t number)
{
	return intern((expr){ .op = op, .number = number });
}

const expr *expr_constant(uint64_t number)
{
	return expr_leaf(EXPR_CONSTANT, number);
}

const expr *expr_symbol(const char *name)
{
	return intern((expr){ .op = EXPR_SYMBOL, .name = g_intern_string(name) });
}

const expr *expr_register(unsigned reg, uint64_t offset)
{
	return expr_offset(expr_leaf(EXPR_REGISTER, reg), offset);
}

uint64_t expr_split_offset(const expr *tree, const expr **base)
{
	*base = tree;
	if (tree->op == EXPR_CONSTANT) {
		*base = NULL;
		return tree->number;
	}
	if (tree->op != EXPR_ADD || tree->operands[1]->op != EXPR_CONSTANT)
		return 0;
	*base = tree->operands[0];
	return tree->operands[1]->number;
}

const expr *expr_offset(const expr *base, uint64_t offset)
{
	offset += expr_split_offset(base, &base);
	if (!base)
		return expr_constant(offset);
	if (base->op == EXPR_LINK_ADDRESS)
		return expr_leaf(EXPR_LINK_ADDRESS, base->number + offset);
	if (!offset)
		return base;
	return intern((expr){ .op = EXPR_ADD, .operands = { base, expr_constant(offset) } });
}

const expr *expr_load(const expr *address, unsigned size, enum memory_space space)
{
	return intern(
		(expr){ .op = EXPR_LOAD, .space = space, .number = size, .operands = { address } });
}

/* Whether extending @operand from @bits would change nothing. */
static bool is_extended(const expr *operand, unsigned bits, bool is_signed)
{
	if (operand->op == EXPR_LOAD)
		return operand->number * CHAR_BIT + is_signed <= bits;
	if (operand->op != EXPR_EXTEND)
		return false;
	return operand->is_signed == is_signed ? operand->number <= bits
					       : is_signed && operand->number < bits;
}

const expr *expr_extend(const expr *operand, unsigned bits, bool is_signed)
{
	if (operand->op == EXPR_CONSTANT)
		return expr_constant(extend_bits(operand->number, bits, is_signed));
	if (!bits || bits >= WORD_BITS || is_extended(operand, bits, is_signed))
		return operand;
	if (operand->op == EXPR_EXTEND && operand->number >= bits)
		return expr_extend(operand->operands[0], bits, is_signed);
	return intern((expr){ .op = EXPR_EXTEND,
			      .is_signed = is_signed,
			      .number = bits,
			      .operands = { operand } });
}

const expr *expr_unary(enum expr_op op, uint64_t number, const expr *operand)
{
	if (op == EXPR_SWAP && operand->op == EXPR_CONSTANT)
		return expr_constant(swap_bytes(operand->number, (unsigned)number));
	return intern((expr){ .op = op, .number = number, .operands = { operand } });
}

const expr *expr_select(const expr *condition, const expr *if_true, const expr *if_false)
{
	if (condition->op == EXPR_CONSTANT)
		return condition->number ? if_true : if_false;
	return intern((expr){ .op = EXPR_SELECT, .operands = { condition, if_true, if_false } });
}

/* Compilers extend a narrow value by shifting it to the top and back. NULL if this is not that. */
static const expr *undo_shift(const expr *operand, uint64_t count, bool is_signed)
{
	uint64_t width = WORD_BITS;
	if (operand->op == EXPR_EXTEND && operand->is_signed == is_signed) {
		width = operand->number;
		operand = operand->operands[0];
	}
	if (count >= width || operand->op != EXPR_MULTIPLY ||
	    operand->operands[1] != expr_constant(UINT64_C(1) << count))
		return NULL;
	return expr_extend(operand->operands[0], (unsigned)(width - count), is_signed);
}

/* A simpler form of `left OP number`, or NULL. */
static const expr *simplify(const expr *node, const expr *left, uint64_t number)
{
	switch (node->op) {
	case EXPR_ADD:
		return expr_offset(left, number);
	case EXPR_SUBTRACT:
		return expr_offset(left, -number);
	case EXPR_MULTIPLY:
		return number == 1 ? left : NULL;
	case EXPR_OR:
	case EXPR_XOR:
		return number ? NULL : left;
	case EXPR_AND:
		if (!number || number & (number + 1))
			return NULL;
		return expr_extend(left, (unsigned)__builtin_popcountll(number), false);
	case EXPR_SHIFT_LEFT:
		return expr_binary(EXPR_MULTIPLY, left,
				   expr_constant(number < WORD_BITS ? UINT64_C(1) << number : 0));
	case EXPR_SHIFT_RIGHT:
		return number ? undo_shift(left, number, node->is_signed) : left;
	default:
		return NULL;
	}
}

static bool commutes(enum expr_op op)
{
	return op == EXPR_ADD || op == EXPR_MULTIPLY || op == EXPR_AND || op == EXPR_OR ||
	       op == EXPR_XOR || op == EXPR_EQUAL;
}

static const expr *make_binary(enum expr_op op, bool is_signed, const expr *left, const expr *right)
{
	if (commutes(op) && left->op == EXPR_CONSTANT && right->op != EXPR_CONSTANT)
		return make_binary(op, is_signed, right, left);
	expr node = { .op = op, .is_signed = is_signed, .operands = { left, right } };
	if (right->op != EXPR_CONSTANT)
		return intern(node);
	uint64_t folded;
	if (left->op == EXPR_CONSTANT && expr_apply(&node, left->number, right->number, &folded))
		return expr_constant(folded);
	const expr *simpler = simplify(&node, left, right->number);
	return simpler ? simpler : intern(node);
}

const expr *expr_binary(enum expr_op op, const expr *left, const expr *right)
{
	return make_binary(op, false, left, right);
}

const expr *expr_signed(enum expr_op op, const expr *left, const expr *right)
{
	return make_binary(op, true, left, right);
}

const expr *expr_not(const expr *operand)
{
	return expr_binary(EXPR_EQUAL, operand, expr_constant(0));
}

const expr *expr_nothing(void)
{
	return expr_binary(EXPR_DIVIDE, expr_constant(0), expr_constant(0));
}

const expr *expr_guard(const expr *condition, const expr *value)
{
	return condition && value != expr_nothing() ? expr_select(condition, value, expr_nothing())
						    : value;
}

bool expr_any(const expr *tree, bool (*test)(const expr *node, const void *data), const void *data)
{
	for (int i = 0; i < MAX_EXPR_OPERANDS && tree->operands[i]; i++)
		if (expr_any(tree->operands[i], test, data))
			return true;
	return test(tree, data);
}

bool expr_has(const expr *tree, enum expr_op op)
{
	return tree->ops >> op & 1;
}

bool expr_needs_entry(const expr *tree)
{
	return expr_has(tree, EXPR_ENTRY_REGISTER) || expr_has(tree, EXPR_AT_ENTRY);
}

struct rewriter {
	const expr *(*replace)(const expr *node, void *data);
	void *data;
	GHashTable *done; /* A large tree is large because it has the same subtrees many times. */
};

static const expr *rebuild(const expr *node, const expr *const *operands)
{
	if (!operands[0])
		return node;
	if (operands[2])
		return expr_select(operands[0], operands[1], operands[2]);
	if (operands[1])
		return make_binary(node->op, node->is_signed, operands[0], operands[1]);
	if (node->op == EXPR_LOAD)
		return expr_load(operands[0], (unsigned)node->number, node->space);
	if (node->op == EXPR_EXTEND)
		return expr_extend(operands[0], (unsigned)node->number, node->is_signed);
	return expr_unary(node->op, node->number, operands[0]);
}

static const expr *rewrite(const struct rewriter *rewriter, const expr *tree)
{
	const expr *result = rewriter->done ? g_hash_table_lookup(rewriter->done, tree) : NULL;
	if (result)
		return result;
	const expr *operands[MAX_EXPR_OPERANDS] = { NULL };
	for (int i = 0; i < MAX_EXPR_OPERANDS && tree->operands[i]; i++) {
		operands[i] = rewrite(rewriter, tree->operands[i]);
		if (!operands[i])
			return NULL;
	}
	result = rewriter->replace(rebuild(tree, operands), rewriter->data);
	if (rewriter->done)
		g_hash_table_insert(rewriter->done, (void *)tree, (void *)result);
	return result;
}

const expr *expr_rewrite(const expr *tree, const expr *(*replace)(const expr *node, void *data),
			 void *data)
{
	g_autoptr(GHashTable) done =
		tree->size > SMALL_TREE_NODES ? g_hash_table_new(NULL, NULL) : NULL;
	return rewrite(&(struct rewriter){ replace, data, done }, tree);
}
