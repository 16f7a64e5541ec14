#include "value/linear.h"

enum {
	WORD_BITS = 64
};

static void add(struct linear *form, uint64_t offset)
{
	form->offsets[form->loads] += offset;
	if (offset)
		form->extension = EXTENSION_UNKNOWN;
}

/* Carries leave the low bits of a sum or product right, and nothing known of those above. */
static void multiply(struct linear *form, uint64_t factor)
{
	form->offsets[form->loads] *= factor;
	form->scale *= factor;
	form->extension = EXTENSION_UNKNOWN;
}

static void extend(struct linear *form, unsigned bits, bool is_signed)
{
	if (bits <= form->bits) {
		form->bits = bits;
		form->extension = is_signed ? EXTENSION_SIGN : EXTENSION_ZERO;
	} else if (form->extension == EXTENSION_SIGN && !is_signed) {
		form->extension = EXTENSION_UNKNOWN;
	}
}

bool linear_is_address(const struct linear *form, unsigned address_size)
{
	return linear_is_valid(form) && form->scale == 1 && form->bits >= address_size * CHAR_BIT;
}

static void load(struct linear *form, unsigned size, unsigned address_size)
{
	if (!linear_is_address(form, address_size)) {
		form->base = LINEAR_NONE;
	} else if (form->loads == MAX_LINEAR_LOADS) {
		form->base = LINEAR_TOO_DEEP;
	} else {
		form->offsets[++form->loads] = 0;
		form->bits = size * CHAR_BIT;
		form->extension = EXTENSION_ZERO;
	}
}

/* That adds the start of the CPU's area, so it makes no difference when an offset is added. */
static void pick_cpu(struct linear *form, unsigned address_size)
{
	if (!linear_is_address(form, address_size) || form->per_cpu >> form->loads)
		form->base = LINEAR_NONE;
	form->per_cpu |= 1U << form->loads;
}

static struct linear form_of_leaf(const expr *leaf)
{
	struct linear form = { .symbol = leaf->name, .scale = 1, .bits = WORD_BITS };
	if (leaf->op == EXPR_REGISTER) {
		form.base = LINEAR_REGISTER;
		form.reg = (unsigned)leaf->number;
	} else if (leaf->op == EXPR_INPUT && leaf->number == INPUT_TASK) {
		form.base = LINEAR_TASK;
	} else if (leaf->op == EXPR_SYMBOL) {
		form.base = LINEAR_SYMBOL;
	} else if (leaf->op == EXPR_CONSTANT || leaf->op == EXPR_LINK_ADDRESS) {
		form.base = leaf->op == EXPR_CONSTANT ? LINEAR_CONSTANT : LINEAR_ADDRESS;
		form.offsets[0] = leaf->number;
	}
	return form;
}

struct linear linear_of(const expr *tree, unsigned address_size)
{
	const expr *left = tree->operands[0], *right = tree->operands[1];
	if (!left)
		return form_of_leaf(tree);
	bool is_negated = tree->op == EXPR_SUBTRACT && left->op == EXPR_CONSTANT;
	struct linear form = linear_of(is_negated ? right : left, address_size);
	if (!linear_is_valid(&form))
		return form;
	if (is_negated) {
		multiply(&form, UINT64_MAX);
		add(&form, left->number);
	} else if (tree->op == EXPR_LOAD) {
		load(&form, (unsigned)tree->number, address_size);
	} else if (tree->op == EXPR_PER_CPU) {
		pick_cpu(&form, address_size);
	} else if (tree->op == EXPR_EXTEND) {
		extend(&form, (unsigned)tree->number, tree->is_signed);
	} else if (tree->op == EXPR_ADD && right->op == EXPR_CONSTANT) {
		add(&form, right->number);
	} else if (tree->op == EXPR_MULTIPLY && right->op == EXPR_CONSTANT) {
		multiply(&form, right->number);
	} else {
		form.base = LINEAR_NONE;
	}
	return form;
}

bool expr_is_based(const expr *tree, enum expr_op op, uint64_t *leaf, uint64_t *offset)
{
	const expr *base = NULL;
	uint64_t added = tree ? expr_split_offset(tree, &base) : 0;
	if (!base || base->op != op)
		return false;
	if (leaf)
		*leaf = base->number;
	if (offset)
		*offset = added;
	return true;
}
