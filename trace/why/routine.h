/* One out-of-line function, decoded for following a call through it. */
#pragma once

#include "code/origins.h"
#include "probe/resolve/target.h"

enum op_kind {
	OP_PLAIN, /* It can still have several successors: a switch, or a jump that is patched in.
		   */
	OP_BRANCH,
	OP_CHOICE, /* A conditional move. */
	OP_CALL,
};

/* Of a branch: when it is taken. */
enum op_exit {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_TAIL_CALL,
};

/* One instruction. They refer to each other by their numbers in the routine. */
struct op {
	uint64_t address;
	unsigned size;
	enum op_kind kind;
	enum op_exit exit;
	struct x86_operation operation;
	uint32_t test; /* When a branch is taken or a choice moves: see code/bit_test.h. */
	guint taken;   /* Where that branch leads, unless it leaves. */
	GArray *next, *previous; /* guint */
	bool is_trap;		 /* It goes on only if it is a WARN(), and not a BUG(). */

	/* Of a call or a tail call. */
	uint64_t callee;	    /* In the same file; or 0. */
	const char *callee_name;    /* Or NULL. */
	struct x86_operand pointer; /* Where the callee's address is, if a probe can read that. */
	uint8_t result;		    /* The register that it sets, or X86_NO_REGISTER. */
	bool is_traced;		    /* The kernel's function tracer would show it. */

	bool is_wanted;		  /* The next round is to probe it... */
	bool is_probed;		  /* ...and this one does. */
	bool is_watched, is_read; /* The same for the values there. */
};

struct routine {
	target *opened;
	const char *name;
	uint64_t address;
	struct die function;
	GArray *ops;
	guint entry;
	guint first_probe; /* The probe that stands for the entry. */
};

/*
 * NULL, with *@obstacle set to words that follow the function's name, if it cannot be followed. In
 * a module, @imports names what each relocated address refers to.
 */
struct routine *routine_new(target *opened, uint64_t address, GHashTable *imports,
			    const char **obstacle);
void routine_free(struct routine *code);

static inline struct op *routine_op(const struct routine *code, guint number)
{
	return &g_array_index(code->ops, struct op, number);
}

static inline guint op_link(const GArray *links, guint index)
{
	return g_array_index(links, guint, index);
}

/* Whether the kernel's function at @address starts with the call of ftrace. */
bool function_is_traced(target *opened, uint64_t address);
/* The instruction that holds @address, or NO_NODE. */
guint routine_find(const struct routine *code, uint64_t address);
bool routine_can_probe(const struct routine *code, guint number);
/* Whether a path through it is known only with a probe there. */
bool routine_needs_probe(const struct routine *code, guint number);

/* The kernel may have put a shorter call in the place of one to a thunk. */
static inline bool op_returns_to(const struct op *call, uint64_t address)
{
	return address - 1 - call->address < call->size;
}

/* Where a branch leads with these flags: NO_NODE if it leaves. */
guint op_follow(const struct op *branch, guint number, bool is_taken);
/* Runs the instruction, but for any tail call. */
void op_apply(const struct op *one, struct origins *state, guint step, bool moves);
