#include "dwarf/location/expression.h"

#include "dwarf/location/operand.h"

enum {
	STACK_MOST = 32,
	OPERATIONS_MOST = 4096,
	MAX_FORKS = 32,
};

struct machine {
	const struct expression_context *context;
	struct bytes expression;
	struct reader reader;
	struct operand stack[STACK_MOST];
	unsigned depth;
	bool has_piece; /* `piece` was given outright, and is not the address on the stack. */
	struct piece piece;
	enum absence poison; /* Of the piece in hand. */
	unsigned *budget;    /* How many operations may still run, on all branches together. */
	unsigned forks;
};

static unsigned address_size(const struct machine *machine)
{
	return machine->context->unit->encoding.address_size;
}

static void push_operand(struct machine *machine, struct operand operand)
{
	if (machine->depth == STACK_MOST)
		machine->poison = ABSENCE_COMPUTED;
	else
		machine->stack[machine->depth++] = operand;
}

static void push(struct machine *machine, const expr *value, enum absence absence)
{
	push_operand(machine, (struct operand){ value, absence, address_size(machine) * 8 });
}

static void push_number(struct machine *machine, uint64_t number)
{
	push(machine, expr_constant(number), ABSENCE_NONE);
}

static struct operand pick(struct machine *machine, unsigned index)
{
	if (index < machine->depth)
		return machine->stack[machine->depth - 1 - index];
	return (struct operand){ expr_constant(0), ABSENCE_DAMAGED, 64 };
}

static struct operand pop(struct machine *machine)
{
	struct operand top = pick(machine, 0);
	if (machine->depth)
		machine->depth--;
	return top;
}

static enum absence register_absence(const struct machine *machine, uint64_t reg)
{
	const struct arch *arch = machine->context->arch;
	bool readable = reg < arch->register_count && arch_register_name(arch, (unsigned)reg);
	return readable ? ABSENCE_NONE : ABSENCE_REGISTER;
}

static void push_register(struct machine *machine, uint64_t reg, int64_t offset)
{
	push(machine, expr_register((unsigned)reg, (uint64_t)offset),
	     register_absence(machine, reg));
}

static void set_piece(struct machine *machine, struct piece piece)
{
	machine->has_piece = true;
	machine->piece = piece;
}

static struct piece piece_from(enum piece_kind kind, struct operand operand)
{
	return operand.absence ? piece_absent(operand.absence) : piece_of(kind, operand.value);
}

static void set_register(struct machine *machine, uint64_t reg)
{
	push_register(machine, reg, 0);
	set_piece(machine, piece_from(PIECE_VALUE, pop(machine)));
}

static void push_frame(struct machine *machine, enum frame_part part, int64_t offset)
{
	const struct expression_context *context = machine->context;
	const expr *value = expr_constant(0);
	enum absence absence =
		context->frame ? context->frame(context->data, part, &value) : ABSENCE_NO_FRAME;
	struct linear form = linear_of(value, address_size(machine));
	if (!absence && form.base == LINEAR_REGISTER)
		absence = register_absence(machine, form.reg);
	push(machine, expr_offset(value, (uint64_t)offset), absence);
}

static struct operand_type read_type(struct machine *machine)
{
	uint64_t offset = reader_uleb(&machine->reader);
	struct operand_type type = { address_size(machine) * 8, .is_integer = !offset };
	struct die die;
	if (!offset || !die_at(machine->context->unit, offset, &die))
		return type;
	uint64_t encoding = die_number(&die, DW_AT_encoding, 0);
	uint64_t width = die_number(&die, DW_AT_bit_size, die_number(&die, DW_AT_byte_size, 0) * 8);
	type.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type.is_integer = width && width <= 64 &&
			  (type.is_signed || encoding == DW_ATE_unsigned ||
			   encoding == DW_ATE_unsigned_char || encoding == DW_ATE_boolean);
	type.width = type.is_integer ? (unsigned)width : 64;
	return type;
}

/* At a function's entry, what a register held at the entry is what it holds. */
/* Older compilers give the offset as if it were an address. */
static void push_thread_local(struct machine *machine)
{
	struct operand offset = pop(machine);
	bool is_plain = offset.value->op == EXPR_CONSTANT || offset.value->op == EXPR_LINK_ADDRESS;
	push(machine, expr_leaf(EXPR_THREAD_LOCAL, offset.value->number),
	     is_plain ? offset.absence : ABSENCE_COMPUTED);
}

static void push_entry_value(struct machine *machine)
{
	struct bytes block = reader_bytes(&machine->reader, reader_uleb(&machine->reader));
	struct expression_context inner = *machine->context;
	struct location location = { 0 };
	inner.at_entry = false;
	inner.is_entry_value = true;
	if (!machine->context->is_entry_value)
		expression_evaluate(&inner, block, &location);
	const struct piece *piece = &location.pieces[0];
	bool is_known =
		location.count == 1 && (piece->kind == PIECE_VALUE || piece->kind == PIECE_MEMORY);
	if (is_known && machine->context->at_entry)
		push(machine, piece->value, ABSENCE_NONE);
	else if (is_known && piece->value->op == EXPR_REGISTER)
		push(machine, expr_leaf(EXPR_ENTRY_REGISTER, piece->value->number), ABSENCE_NONE);
	else
		push(machine, expr_constant(0), ABSENCE_ENTRY_VALUE);
}

static bool run_constant(struct machine *machine, unsigned op)
{
	struct reader *reader = &machine->reader;
	if (op >= DW_OP_lit0 && op <= DW_OP_lit31) {
		push_number(machine, op - DW_OP_lit0);
	} else if (op >= DW_OP_const1u && op <= DW_OP_const8s) {
		size_t size = 1U << (op - DW_OP_const1u) / 2;
		bool is_signed = (op - DW_OP_const1u) % 2;
		push_number(machine, is_signed ? (uint64_t)reader_int(reader, size)
					       : reader_uint(reader, size));
	} else if (op == DW_OP_constu || op == DW_OP_consts) {
		push_number(machine, reader_leb(reader, op == DW_OP_consts));
	} else if (op == DW_OP_constx || op == DW_OP_GNU_const_index) {
		push_number(machine, unit_address(machine->context->unit, reader_uleb(reader)));
	} else if (op == DW_OP_addr) {
		push(machine,
		     expr_leaf(EXPR_LINK_ADDRESS, reader_uint(reader, address_size(machine))),
		     ABSENCE_NONE);
	} else if (op == DW_OP_addrx || op == DW_OP_GNU_addr_index) {
		push(machine,
		     expr_leaf(EXPR_LINK_ADDRESS,
			       unit_address(machine->context->unit, reader_uleb(reader))),
		     ABSENCE_NONE);
	} else {
		return false;
	}
	return true;
}

static bool run_shuffle(struct machine *machine, unsigned op)
{
	if (op == DW_OP_dup || op == DW_OP_over) {
		push_operand(machine, pick(machine, op == DW_OP_over));
	} else if (op == DW_OP_pick) {
		push_operand(machine, pick(machine, reader_u8(&machine->reader)));
	} else if (op == DW_OP_drop) {
		pop(machine);
	} else if (op == DW_OP_swap || op == DW_OP_rot) {
		struct operand first = pop(machine);
		struct operand second = pop(machine);
		struct operand third = op == DW_OP_rot ? pop(machine) : second;
		push_operand(machine, first);
		if (op == DW_OP_rot)
			push_operand(machine, third);
		push_operand(machine, second);
	} else {
		return false;
	}
	return true;
}

static bool run_typed(struct machine *machine, unsigned op)
{
	struct reader *reader = &machine->reader;
	struct operand_type type;
	unsigned size;
	switch (op) {
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		push_operand(machine, operand_convert(pop(machine), read_type(machine)));
		return true;
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		push_register(machine, reader_uleb(reader), 0);
		break;
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		size = reader_u8(reader);
		push_operand(machine, operand_load(pop(machine), size, address_size(machine)));
		break;
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		break;
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		type = read_type(machine);
		size = reader_u8(reader);
		push_number(machine, size && size <= 8 ? reader_uint(reader, size) : 0);
		reader_skip(reader, size > 8 ? size : 0);
		push_operand(machine, operand_convert(pop(machine), type));
		return true;
	default:
		return false;
	}
	push_operand(machine, operand_convert(pop(machine), read_type(machine)));
	return true;
}

static bool run_arithmetic(struct machine *machine, unsigned op)
{
	if (op == DW_OP_plus_uconst) {
		push_number(machine, reader_uleb(&machine->reader));
		op = DW_OP_plus;
	}
	if (op == DW_OP_abs || op == DW_OP_neg || op == DW_OP_not) {
		push_operand(machine, operand_unary(op, pop(machine)));
	} else if ((op >= DW_OP_and && op <= DW_OP_xor) || (op >= DW_OP_eq && op <= DW_OP_ne)) {
		struct operand right = pop(machine);
		push_operand(machine, operand_binary(op, pop(machine), right));
	} else {
		return false;
	}
	return true;
}

static void set_pointer(struct machine *machine)
{
	struct unit *unit = machine->context->unit;
	struct piece piece = piece_of(PIECE_POINTER, expr_constant(0));
	piece.pointee.unit = unit;
	piece.pointee.die =
		reader_uint(&machine->reader, (size_t)form_size(&unit->encoding, DW_FORM_ref_addr));
	piece.pointee.offset = (uint64_t)reader_sleb(&machine->reader);
	set_piece(machine, piece);
}

static void jump(struct machine *machine, int64_t distance)
{
	size_t offset = machine->expression.size - reader_left(&machine->reader);
	if (!machine->reader.failed)
		machine->reader = reader_start(machine->expression, offset + (size_t)distance);
}

static void run_to_end_of_piece(struct machine *machine);
static struct piece finish_piece(struct machine *machine);

static struct piece choose(const expr *condition, struct piece taken, struct piece passed)
{
	if (taken.kind == PIECE_ABSENT || passed.kind == PIECE_ABSENT)
		return taken.kind == PIECE_ABSENT ? taken : passed;
	const expr *either = expr_select(condition, taken.value, passed.value);
	if (taken.kind != passed.kind || taken.kind > PIECE_VALUE || either->size > MAX_EXPR_NODES)
		return piece_absent(ABSENCE_COMPUTED);
	return piece_of(taken.kind, either);
}

/* Which way it goes is known only at the hit, so both are run up to the end of the piece. */
static void branch(struct machine *machine)
{
	int64_t distance = reader_int(&machine->reader, 2);
	struct operand tested = pop(machine);
	const expr *condition = operand_truth(&tested);
	if (tested.absence || machine->forks == MAX_FORKS) {
		machine->poison = tested.absence ? tested.absence : ABSENCE_COMPUTED;
	} else if (condition->op == EXPR_CONSTANT) {
		jump(machine, condition->number ? distance : 0);
	} else {
		machine->forks++;
		struct machine other = *machine;
		jump(&other, distance);
		run_to_end_of_piece(&other);
		run_to_end_of_piece(machine);
		struct piece passed = finish_piece(machine);
		set_piece(machine, other.reader.failed
					   ? piece_absent(ABSENCE_DAMAGED)
					   : choose(condition, finish_piece(&other), passed));
		machine->forks--;
	}
}

/* False for an operation that kp does not know, and so cannot even step over. */
static bool run_other(struct machine *machine, unsigned op)
{
	struct reader *reader = &machine->reader;
	struct piece piece;
	uint64_t number;
	switch (op) {
	case DW_OP_regx:
		set_register(machine, reader_uleb(reader));
		return true;
	case DW_OP_bregx:
		number = reader_uleb(reader);
		push_register(machine, number, reader_sleb(reader));
		return true;
	case DW_OP_fbreg:
		push_frame(machine, FRAME_BASE, reader_sleb(reader));
		return true;
	case DW_OP_call_frame_cfa:
		push_frame(machine, FRAME_ADDRESS, 0);
		return true;
	case DW_OP_deref:
	case DW_OP_deref_size:
		number = op == DW_OP_deref ? address_size(machine) : reader_u8(reader);
		push_operand(machine,
			     operand_load(pop(machine), (unsigned)number, address_size(machine)));
		return true;
	case DW_OP_stack_value:
		set_piece(machine, piece_from(PIECE_VALUE, pop(machine)));
		return true;
	case DW_OP_implicit_value:
		piece = piece_of(PIECE_BYTES, expr_constant(0));
		piece.bytes = reader_bytes(reader, reader_uleb(reader));
		set_piece(machine, piece);
		return true;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		set_pointer(machine);
		return true;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		push_entry_value(machine);
		return true;
	case DW_OP_GNU_parameter_ref:
		reader_skip(reader, 4);
		push(machine, expr_constant(0), ABSENCE_OPTIMIZED_OUT);
		return true;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		push_thread_local(machine);
		return true;
	case DW_OP_skip:
		jump(machine, reader_int(reader, 2));
		return true;
	case DW_OP_bra:
		branch(machine);
		return true;
	case DW_OP_nop:
	case DW_OP_GNU_uninit:
		return true;
	default:
		return false;
	}
}

static bool run(struct machine *machine, unsigned op)
{
	if (op >= DW_OP_reg0 && op <= DW_OP_reg31)
		set_register(machine, op - DW_OP_reg0);
	else if (op >= DW_OP_breg0 && op <= DW_OP_breg31)
		push_register(machine, op - DW_OP_breg0, reader_sleb(&machine->reader));
	else
		return run_other(machine, op) || run_constant(machine, op) ||
		       run_shuffle(machine, op) || run_arithmetic(machine, op) ||
		       run_typed(machine, op);
	return true;
}

static struct piece finish_piece(struct machine *machine)
{
	struct piece piece = piece_absent(ABSENCE_OPTIMIZED_OUT);
	if (machine->poison)
		piece = piece_absent(machine->poison);
	else if (machine->has_piece)
		piece = machine->piece;
	else if (machine->depth)
		piece = piece_from(PIECE_MEMORY, pop(machine));
	machine->depth = 0;
	machine->has_piece = false;
	machine->poison = ABSENCE_NONE;
	return piece;
}

static bool is_at_end_of_piece(const struct machine *machine)
{
	return !reader_left(&machine->reader) || *machine->reader.at == DW_OP_piece ||
	       *machine->reader.at == DW_OP_bit_piece;
}

static void run_to_end_of_piece(struct machine *machine)
{
	while (!is_at_end_of_piece(machine)) {
		if (*machine->budget && --*machine->budget &&
		    run(machine, reader_u8(&machine->reader)))
			continue;
		machine->poison = ABSENCE_COMPUTED;
		reader_skip(&machine->reader, reader_left(&machine->reader));
	}
}

void expression_evaluate(const struct expression_context *context, struct bytes expression,
			 struct location *location)
{
	unsigned budget = OPERATIONS_MOST;
	struct machine machine = { .context = context,
				   .expression = expression,
				   .reader = reader_start(expression, 0),
				   .budget = &budget };
	location->count = 0;
	for (run_to_end_of_piece(&machine);
	     reader_left(&machine.reader) && location->count < LOCATION_PIECES_MOST;
	     run_to_end_of_piece(&machine)) {
		bool is_in_bytes = reader_u8(&machine.reader) == DW_OP_piece;
		struct piece piece = finish_piece(&machine);
		uint64_t size = reader_uleb(&machine.reader);
		piece.bit_size = MIN(size, UINT32_MAX) * (is_in_bytes ? 8 : 1);
		piece.bit_skip = is_in_bytes ? 0 : reader_uleb(&machine.reader);
		location->pieces[location->count++] = piece;
	}
	if (expression.size && machine.reader.failed)
		location_set(location, piece_absent(ABSENCE_DAMAGED));
	else if (!location->count)
		location_set(location, finish_piece(&machine));
}
