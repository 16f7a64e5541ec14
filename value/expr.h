/*
 * How to compute a number at a probe. DWARF, BTF, SDT operands and raw fetches all become an expr,
 * and each backend starts from one.
 *
 * For `req->retries`, where req is kept in %rbx and retries is an int at offset 12:
 *
 *     extend(load(add(register 3, 12), 4 bytes), 32 bits, signed)
 *
 * tracefs spells that +12(%bx):s32 (value/linear.h), and BPF gets instructions (bpf/generate.h).
 *
 * Every value is a 64-bit word, and arithmetic wraps round. Nodes are simplified as they are made,
 * and are then interned: they are never changed or freed, and equal trees are the same pointer.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "value/input.h"

enum {
	/* Far more than compilers write. Whoever builds from untrusted input checks `size`. */
	MAX_EXPR_NODES = 512,
	MAX_EXPR_OPERANDS = 3,
};

enum expr_op {
	/* Leaves. `number` says which. */
	EXPR_CONSTANT,
	EXPR_REGISTER,	     /* By its DWARF number. */
	EXPR_ENTRY_REGISTER, /* What the register held when the function was called. */
	EXPR_LINK_ADDRESS,   /* Where this address of the probed file has been loaded. */
	EXPR_SYMBOL,	     /* The address of the kernel's symbol `name`. */
	EXPR_THREAD_LOCAL,   /* The thread's copy of this offset in the file's thread-local data. */
	EXPR_ENTRY_VALUE, /* Stands for an EXPR_AT_ENTRY, once the entry has a place to keep it. */
	EXPR_INPUT,	  /* An enum expr_input. */

	EXPR_LOAD,   /* `number` bytes, from 1 to 8, extended with zeros. */
	EXPR_EXTEND, /* Keeps the low `number` bits. */
	EXPR_SWAP, /* Reverses the order of the low `number` bytes: 2, 4 or 8. Drops the others. */
	EXPR_PER_CPU,  /* This CPU's copy of the kernel's per-CPU address. */
	EXPR_AT_ENTRY, /* What the operand came to when the function was called. */
	EXPR_SELECT,   /* The second operand if the first is not 0, or else the third. */

	/* These have two operands. Dividing by 0 gives no value, and a shift may be of any length.
	 */
	EXPR_ADD,
	EXPR_SUBTRACT,
	EXPR_MULTIPLY,
	EXPR_DIVIDE,
	EXPR_MODULO,
	EXPR_AND,
	EXPR_OR,
	EXPR_XOR,
	EXPR_SHIFT_LEFT,
	EXPR_SHIFT_RIGHT,
	EXPR_EQUAL,
	EXPR_LESS,
};

enum memory_space {
	SPACE_DEFAULT, /* The program's at a uprobe. At a kprobe, the address itself tells. */
	SPACE_USER,
	SPACE_KERNEL,
};

typedef struct expr {
	enum expr_op op;
	enum memory_space space; /* Of a load. */
	bool is_signed;		 /* Of an extension, a division, a right shift or a comparison. */
	unsigned size;		 /* How many nodes the tree has. It stops growing at G_MAXINT. */
	unsigned ops;		 /* A bit for each enum expr_op in the tree. */
	uint64_t number;
	const char *name;
	const struct expr *operands[MAX_EXPR_OPERANDS]; /* NULL after the last. */
} expr;

const expr *expr_constant(uint64_t number);
const expr *expr_leaf(enum expr_op op, uint64_t number);
const expr *expr_symbol(const char *name);
/* The register @reg plus @offset. */
const expr *expr_register(unsigned reg, uint64_t offset);
const expr *expr_offset(const expr *base, uint64_t offset);
const expr *expr_load(const expr *address, unsigned size, enum memory_space space);
/* With 0 or 64 @bits, it is @operand itself. */
const expr *expr_extend(const expr *operand, unsigned bits, bool is_signed);
const expr *expr_unary(enum expr_op op, uint64_t number, const expr *operand);
const expr *expr_select(const expr *condition, const expr *if_true, const expr *if_false);
const expr *expr_binary(enum expr_op op, const expr *left, const expr *right);
const expr *expr_signed(enum expr_op op, const expr *left, const expr *right);
/* 1 if @operand is 0, and otherwise 0. */
const expr *expr_not(const expr *operand);

/* It never has a value, so it comes out as unavailable. */
const expr *expr_nothing(void);
/* @value if @condition is not 0, and otherwise nothing. A NULL @condition always holds. */
const expr *expr_guard(const expr *condition, const expr *value);

/* Splits off a constant that is added last. *@base is NULL if @tree is only a constant. */
uint64_t expr_split_offset(const expr *tree, const expr **base);

/* Whether @test holds for some node of @tree. */
bool expr_any(const expr *tree, bool (*test)(const expr *node, const void *data), const void *data);
bool expr_has(const expr *tree, enum expr_op op);

/* Whether it needs something that was kept when the function was called. */
bool expr_needs_entry(const expr *tree);

/*
 * Rebuilds @tree from its leaves up, with what @replace gives for each node. If that is NULL for
 * any, so is the result.
 */
const expr *expr_rewrite(const expr *tree, const expr *(*replace)(const expr *node, void *data),
			 void *data);

uint64_t extend_bits(uint64_t number, unsigned bits, bool is_signed);
uint64_t swap_bytes(uint64_t number, unsigned size);
/* The operator of @node, on two numbers. False for a division by 0. */
bool expr_apply(const expr *node, uint64_t left, uint64_t right, uint64_t *result);
