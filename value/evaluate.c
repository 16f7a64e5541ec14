#include "value/evaluate.h"

enum datum_state expr_evaluate(const expr *tree, const struct expr_machine *machine,
			       uint64_t *value)
{
	*value = tree->number;
	if (tree->op == EXPR_CONSTANT)
		return DATUM_READ;
	enum datum_state state = machine->lookup(machine->data, tree, value);
	if (state != DATUM_ABSENT)
		return state;
	if (!tree->operands[0])
		return DATUM_UNAVAILABLE;

	uint64_t first, second;
	state = expr_evaluate(tree->operands[0], machine, &first);
	if (state != DATUM_READ)
		return state;
	switch (tree->op) {
	case EXPR_LOAD:
		return machine->load && machine->load(machine->data, tree, first, value)
			       ? DATUM_READ
			       : DATUM_FAULT;
	case EXPR_EXTEND:
		*value = extend_bits(first, (unsigned)tree->number, tree->is_signed);
		return DATUM_READ;
	case EXPR_SWAP:
		*value = swap_bytes(first, (unsigned)tree->number);
		return DATUM_READ;
	case EXPR_PER_CPU:
	case EXPR_AT_ENTRY:
		return DATUM_UNAVAILABLE;
	case EXPR_SELECT:
		return expr_evaluate(tree->operands[first ? 1 : 2], machine, value);
	default:
		state = expr_evaluate(tree->operands[1], machine, &second);
		if (state != DATUM_READ)
			return state;
		return expr_apply(tree, first, second, value) ? DATUM_READ : DATUM_UNAVAILABLE;
	}
}
