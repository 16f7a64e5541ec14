/*
 * Compiles exprs and filters to BPF instructions.
 *
 * The result is one function, `int f(struct hit_scratch *hit, u32 code)`, made of numbered pieces.
 * A piece fills some slots of the hit, or tests a filter on them. Equal pieces get one number, so
 * sites of one shape share their code. For +12(%bx):s32 into slot 0, with the hit in r6:
 *
 *     r0 = r6->registers[bx];  r0 += 12
 *     bpf_probe_read_user(r10 - 8, 4, r0);  if r0 != 0 goto fault
 *     r0 = *(u32 *)(r10 - 8);  r0 <<= 32;  r0 s>>= 32
 *     r6->slots[0] = { r0, DATUM_READ };  goto next
 *   fault:
 *     r6->slots[0].state = DATUM_FAULT
 *
 * A value that one slot has already is taken from there when another is computed from it.
 *
 * The exprs are bound already (bpf/bind.h): a register is an index into struct pt_regs, and there
 * are no symbols or link-time addresses.
 */
#pragma once

#include "bpf/layout.h"
#include "value/expr.h"
#include "value/predicate.h"

/* One slot to fill. */
struct assignment {
	size_t offset; /* Of the slot, in struct hit_scratch. */
	enum slot_kind kind;
	const expr *value; /* If it is NULL, the slot only gets `state`. */
	enum datum_state state;
	const expr *length; /* With `limit`, as in struct slot_read. */
	unsigned limit;
};

typedef struct generator generator;

generator *generator_new(void);
void generator_free(generator *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(generator, generator_free)

/* Fills the MAX_FIELD_PIECES of @pieces, with 0 after the last. They have to run in that order. */
bool generator_add_fields(generator *code, const GArray *assignments, __u32 *pieces,
			  GError **error);

/* These two return the number of the piece; or 0, with ERROR_LIMIT, if there is too much code. */
unsigned generator_add_assignments(generator *code, const GArray *assignments, GError **error);
/*
 * The piece returns whether @bound holds. Its field i is in the slot @slots[i]. Its nth test of a
 * string, in the order of predicate_list_tests(), is to be found in `hit->matches[n]`.
 */
unsigned generator_add_filter(generator *code, const predicate *bound, const unsigned *slots,
			      GError **error);

/* The struct bpf_insn of the whole function. With @may_sleep, it waits for a program's pages. */
GArray *generator_link(const generator *code, bool may_sleep);
