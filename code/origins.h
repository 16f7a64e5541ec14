/*
 * Follows values through x86-64 instructions, to tell which of them made each.
 *
 *   step 0   mov  $-22,%ebx      %ebx: the constant of step 0
 *   step 1   call lookup         %rax: the result of step 1
 *   step 2   test %rax,%rax      the flags: they test that result
 *   step 3   je   out
 *   step 4   mov  %ebx,%eax      %eax: the constant of step 0
 *
 * The caller chooses the instructions, and numbers the steps. Only the registers and the function's
 * own stack are kept.
 */
#pragma once

#include <glib.h>

#include "elf/x86_operation.h"

enum {
	NO_STEP = G_MAXUINT,
	MAX_STACK_SLOTS = 48,
	ARGUMENT_REGISTERS = 6,
};

extern const uint8_t argument_registers[ARGUMENT_REGISTERS];

enum origin_kind {
	ORIGIN_UNKNOWN,
	ORIGIN_ARGUMENT, /* `step` is its position. */
	ORIGIN_CONSTANT,
	ORIGIN_RESULT,
	ORIGIN_STORED, /* The call was given its address, and may have written it. */
	ORIGIN_LOAD,
	ORIGIN_TEST, /* It was made from flags, which that step had set. */
	ORIGIN_COMPUTED,
};

struct origin {
	enum origin_kind kind;
	guint step;
	/* The last step that changed it since, or of an ORIGIN_TEST a second test; or NO_STEP. */
	guint also;
	uint8_t known_bytes; /* How much of `number` is right, from its low end. */
	uint64_t number;
};

struct stack_slot {
	uint64_t address;
	struct origin value;
};

struct origins {
	struct origin registers[X86_REGISTERS];
	/* What the flags were last set from, and where. */
	struct origin tested[2];
	guint test_step;
	bool knows_flags;
	uint64_t flags;
	uint64_t stack_top;
	guint slot_count;
	struct stack_slot slots[MAX_STACK_SLOTS];
};

/* As at a function's entry. */
void origins_init(struct origins *state, uint64_t stack_pointer);
/* Any instruction but a call. @moves says whether a conditional move does. */
void origins_apply(struct origins *state, const struct x86_operation *operation, guint step,
		   bool moves);
/* A call that leaves its result in the register @result, which may be X86_NO_REGISTER. */
void origins_call(struct origins *state, guint step, unsigned result);
/* Takes in what a probe has read. A value that is not as it should be loses its origin. */
void origins_observe(struct origins *state, const uint64_t registers[X86_REGISTERS]);

/* Where @operand is in memory; 0 if it is not, or if that is unknown. */
uint64_t origins_address(const struct origins *state, const struct x86_operand *operand);

/* Whether the low @bytes of @value are known to be those of @number. */
bool origin_is(const struct origin *value, uint64_t number, unsigned bytes);
bool origin_equal(const struct origin *left, const struct origin *right);
/* Whether @value is known to point into the function's own stack. */
bool origin_is_on_stack(const struct origins *state, const struct origin *value);
