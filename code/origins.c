#include "code/origins.h"

#include <string.h>

enum {
	WORD = sizeof(uint64_t),
	HALF = sizeof(uint32_t),
	MAX_FRAME_BYTES = 16 << 20,
	FLAG_CARRY = 1 << 0,
	FLAG_PARITY = 1 << 2,
	FLAG_ZERO = 1 << 6,
	FLAG_SIGN = 1 << 7,
	FLAG_OVERFLOW = 1 << 11,
	CALLER_SAVED = 0x0fc7,
};

const uint8_t argument_registers[ARGUMENT_REGISTERS] = { 7, 6, X86_DX, X86_CX, 8, 9 };

static uint64_t mask_of(unsigned bytes)
{
	return bytes >= WORD ? UINT64_MAX : (UINT64_C(1) << bytes * CHAR_BIT) - 1;
}

static bool sign_of(uint64_t number, unsigned bytes)
{
	return number & mask_of(bytes) & ~(mask_of(bytes) >> 1);
}

static struct origin made_at(enum origin_kind kind, guint step)
{
	return (struct origin){ kind, step, NO_STEP };
}

static struct origin with_number(struct origin value, uint64_t number, unsigned bytes)
{
	value.number = number;
	value.known_bytes = (uint8_t)bytes;
	return value;
}

bool origin_is(const struct origin *value, uint64_t number, unsigned bytes)
{
	return value->known_bytes >= bytes && !((value->number ^ number) & mask_of(bytes));
}

bool origin_equal(const struct origin *left, const struct origin *right)
{
	return left->kind && left->kind == right->kind && left->step == right->step;
}

bool origin_is_on_stack(const struct origins *state, const struct origin *value)
{
	return value->known_bytes == WORD && state->stack_top - value->number < MAX_FRAME_BYTES;
}

void origins_init(struct origins *state, uint64_t stack_pointer)
{
	*state = (struct origins){ .test_step = NO_STEP, .stack_top = stack_pointer };
	for (guint i = 0; i < ARGUMENT_REGISTERS; i++)
		state->registers[argument_registers[i]] = made_at(ORIGIN_ARGUMENT, i);
	state->registers[X86_SP] = with_number(made_at(ORIGIN_UNKNOWN, 0), stack_pointer, WORD);
}

static struct origin address_of(const struct origins *state, const struct x86_operand *operand,
				guint step)
{
	struct origin sum = with_number(made_at(ORIGIN_COMPUTED, step), operand->number, WORD);
	const uint8_t parts[] = { operand->reg, operand->index };
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (parts[i] >= X86_REGISTERS)
			continue;
		const struct origin *part = &state->registers[parts[i]];
		sum.number += part->number * (i ? operand->scale : 1);
		sum.known_bytes = MIN(sum.known_bytes, part->known_bytes);
	}
	return sum;
}

uint64_t origins_address(const struct origins *state, const struct x86_operand *operand)
{
	struct origin address = address_of(state, operand, NO_STEP);
	return operand->kind == X86_OPERAND_MEMORY && address.known_bytes == WORD ? address.number
										  : 0;
}

static struct stack_slot *find_slot(struct origins *state, const struct origin *address)
{
	for (guint i = 0; address->known_bytes == WORD && i < state->slot_count; i++)
		if (state->slots[i].address == address->number)
			return &state->slots[i];
	return NULL;
}

static struct origin load(struct origins *state, struct origin address, guint step)
{
	const struct stack_slot *slot = find_slot(state, &address);
	if (slot)
		return slot->value;
	return made_at(ORIGIN_LOAD, step);
}

/* If there is no room, the oldest slot is forgotten. */
static void store(struct origins *state, struct origin address, struct origin value, unsigned size)
{
	if (!origin_is_on_stack(state, &address))
		return;
	guint kept = 0;
	for (guint i = 0; i < state->slot_count; i++)
		if (state->slots[i].address - address.number >= size)
			state->slots[kept++] = state->slots[i];
	if (kept == MAX_STACK_SLOTS)
		memmove(state->slots, state->slots + 1, --kept * sizeof(*state->slots));
	value.known_bytes = (uint8_t)MIN(value.known_bytes, size);
	state->slots[kept] = (struct stack_slot){ address.number, value };
	state->slot_count = kept + 1;
}

static struct origin read_operand(struct origins *state, const struct x86_operand *operand,
				  guint step)
{
	if (operand->kind == X86_OPERAND_NUMBER)
		return with_number(made_at(ORIGIN_CONSTANT, step), operand->number, WORD);
	if (operand->kind == X86_OPERAND_MEMORY)
		return load(state, address_of(state, operand, step), step);
	if (operand->kind != X86_OPERAND_REGISTER || operand->reg >= X86_REGISTERS)
		return made_at(ORIGIN_UNKNOWN, step);
	struct origin value = state->registers[operand->reg];
	/* An operand does not tell %ah from %al. */
	if (operand->size == 1 && operand->reg < X86_SP &&
	    (value.known_bytes < 2 || (uint8_t)value.number != (uint8_t)(value.number >> CHAR_BIT)))
		value.known_bytes = 0;
	return value;
}

static struct origin extend(struct origin value, unsigned bytes, bool is_signed)
{
	if (value.known_bytes < bytes)
		return value;
	uint64_t high = is_signed && sign_of(value.number, bytes) ? ~mask_of(bytes) : 0;
	return with_number(value, (value.number & mask_of(bytes)) | high, WORD);
}

static void write_operand(struct origins *state, const struct x86_operand *operand,
			  struct origin value, guint step)
{
	if (operand->kind == X86_OPERAND_MEMORY)
		store(state, address_of(state, operand, step), value, operand->size);
	if (operand->kind != X86_OPERAND_REGISTER || operand->reg >= X86_REGISTERS)
		return;
	value.known_bytes = MIN(value.known_bytes, operand->size);
	state->registers[operand->reg] = operand->size == HALF ? extend(value, HALF, false) : value;
}

static bool calculate(enum x86_action action, uint64_t left, uint64_t right, uint64_t *result)
{
	if (action == X86_ADD)
		*result = left + right;
	else if (action == X86_SUBTRACT || action == X86_COMPARE)
		*result = left - right;
	else if (action == X86_AND || action == X86_TEST)
		*result = left & right;
	else if (action == X86_OR)
		*result = left | right;
	else if (action == X86_XOR)
		*result = left ^ right;
	else
		return false;
	return true;
}

static uint64_t flags_of(enum x86_action action, uint64_t left, uint64_t right, uint64_t result,
			 unsigned size)
{
	uint64_t mask = mask_of(size);
	uint64_t flags = (result & mask ? 0 : FLAG_ZERO) | (sign_of(result, size) ? FLAG_SIGN : 0) |
			 (__builtin_parity((uint8_t)result) ? 0 : FLAG_PARITY);
	if (action == X86_ADD)
		return flags | ((result & mask) < (left & mask) ? FLAG_CARRY : 0) |
		       (sign_of(~(left ^ right) & (left ^ result), size) ? FLAG_OVERFLOW : 0);
	if (action == X86_SUBTRACT || action == X86_COMPARE)
		return flags | ((left & mask) < (right & mask) ? FLAG_CARRY : 0) |
		       (sign_of((left ^ right) & (left ^ result), size) ? FLAG_OVERFLOW : 0);
	return flags;
}

/* A value that is only masked, shifted or negated is still the same one's. */
static struct origin combine(struct origin left, struct origin right, bool is_alone, guint step)
{
	if (left.kind == ORIGIN_TEST && right.kind == ORIGIN_TEST && left.step != right.step)
		return (struct origin){ ORIGIN_TEST, right.step, left.step };
	if (left.kind == ORIGIN_TEST || right.kind == ORIGIN_TEST)
		return with_number(left.kind == ORIGIN_TEST ? left : right, 0, 0);
	if (is_alone || origin_equal(&left, &right))
		return (struct origin){ left.kind, left.step, step };
	return made_at(ORIGIN_COMPUTED, step);
}

static bool clears_register(const struct x86_operation *operation)
{
	return (operation->action == X86_XOR || operation->action == X86_SUBTRACT) &&
	       operation->to.kind == X86_OPERAND_REGISTER &&
	       operation->from.kind == X86_OPERAND_REGISTER &&
	       operation->to.reg == operation->from.reg;
}

static void apply_arithmetic(struct origins *state, const struct x86_operation *operation,
			     guint step)
{
	const struct x86_operand *to = &operation->to, *from = &operation->from;
	struct origin left = read_operand(state, to, step), right = read_operand(state, from, step);
	bool is_alone = from->kind == X86_OPERAND_NONE || from->kind == X86_OPERAND_NUMBER;
	struct origin result = combine(left, right, is_alone, step);
	uint64_t number = 0;
	bool is_known = to->size && MIN(left.known_bytes, right.known_bytes) >= to->size &&
			calculate(operation->action, left.number, right.number, &number);
	if (operation->action == X86_TAKE_FLAGS)
		result = made_at(ORIGIN_TEST, state->test_step);
	if (operation->sets_flags) {
		state->tested[0] = left;
		state->tested[1] = right;
		state->test_step = step;
		state->knows_flags = is_known;
		state->flags =
			flags_of(operation->action, left.number, right.number, number, to->size);
	}
	if (is_known)
		result = with_number(result, number, WORD);
	/* `or $-1` is the short way to say -1. */
	if (clears_register(operation) ||
	    (operation->action == X86_OR && is_alone && origin_is(&right, UINT64_MAX, to->size)))
		result = with_number(made_at(ORIGIN_CONSTANT, step), is_alone ? UINT64_MAX : 0,
				     WORD);
	if (operation->action == X86_COMPARE || operation->action == X86_TEST)
		return;
	for (unsigned i = 0; i < X86_REGISTERS; i++)
		if (operation->written >> i & 1 &&
		    (to->kind != X86_OPERAND_REGISTER || to->reg != i))
			state->registers[i] = made_at(ORIGIN_COMPUTED, step);
	if (to->kind != X86_OPERAND_REGISTER ||
	    (to->reg < X86_REGISTERS && operation->written >> to->reg & 1))
		write_operand(state, to, result, step);
}

static struct origin pop(struct origins *state, guint step)
{
	struct origin value = load(state, state->registers[X86_SP], step);
	state->registers[X86_SP].number += WORD;
	return value;
}

/* lea also adds a constant to one value. */
static struct origin load_address(const struct origins *state, const struct x86_operand *from,
				  guint step)
{
	struct origin sum = address_of(state, from, step);
	bool has_base = from->reg < X86_REGISTERS, has_index = from->index < X86_REGISTERS;
	if (has_base == has_index)
		return has_base ? sum : made_at(ORIGIN_COMPUTED, step);
	struct origin only = state->registers[has_base ? from->reg : from->index];
	return with_number(combine(only, sum, true, step), sum.number, sum.known_bytes);
}

void origins_apply(struct origins *state, const struct x86_operation *operation, guint step,
		   bool moves)
{
	const struct x86_operand *to = &operation->to, *from = &operation->from;
	struct origin old = read_operand(state, to, step), value = read_operand(state, from, step);
	switch (operation->action) {
	case X86_NOTHING:
		break;
	case X86_MOVE:
	case X86_MOVE_IF:
		write_operand(state, to, moves || operation->action == X86_MOVE ? value : old,
			      step);
		break;
	case X86_MOVE_SIGNED:
	case X86_MOVE_UNSIGNED:
		write_operand(state, to,
			      extend(value, from->size, operation->action == X86_MOVE_SIGNED),
			      step);
		break;
	case X86_LOAD_ADDRESS:
		write_operand(state, to, load_address(state, from, step), step);
		break;
	case X86_EXCHANGE:
		write_operand(state, to, value, step);
		write_operand(state, from, old, step);
		break;
	case X86_PUSH:
		state->registers[X86_SP].number -= WORD;
		store(state, state->registers[X86_SP], old, WORD);
		break;
	case X86_POP:
		write_operand(state, to, pop(state, step), step);
		break;
	case X86_LEAVE:
		state->registers[X86_SP] = state->registers[X86_BP];
		state->registers[X86_BP] = pop(state, step);
		break;
	default:
		apply_arithmetic(state, operation, step);
	}
}

/*
 * The other registers keep their origins. Code reads one after a call only if the compiler knows
 * that the callee leaves it alone, or for a second result, which origins_observe() then shows.
 */
void origins_call(struct origins *state, guint step, unsigned result)
{
	for (size_t i = 0; i < ARGUMENT_REGISTERS; i++)
		store(state, state->registers[argument_registers[i]], made_at(ORIGIN_STORED, step),
		      1);
	for (unsigned i = 0; i < X86_REGISTERS; i++)
		if (CALLER_SAVED >> i & 1 && state->registers[i].kind != ORIGIN_CONSTANT)
			state->registers[i].known_bytes = 0;
	if (result < X86_REGISTERS)
		state->registers[result] = made_at(ORIGIN_RESULT, step);
	state->tested[0] = state->tested[1] = made_at(ORIGIN_UNKNOWN, step);
	state->knows_flags = false;
}

void origins_observe(struct origins *state, const uint64_t registers[X86_REGISTERS])
{
	for (unsigned i = 0; i < X86_REGISTERS; i++) {
		struct origin *value = &state->registers[i];
		if (!origin_is(value, registers[i], value->known_bytes))
			*value = made_at(ORIGIN_UNKNOWN, 0);
		*value = with_number(*value, registers[i], WORD);
	}
}
