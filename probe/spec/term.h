/*
 * An argument that is an expression of C, parsed. `((struct tcp_sock *)sk)->snd_cwnd` is
 *
 *     ARROW snd_cwnd (CAST "struct tcp_sock", 1 star (NAME sk))
 *
 * Nothing is looked up here: probe/variables/expression.h gives a term its meaning at a site.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_TERM_DEPTH = 64, /* Of operators, members and indexes within one another. */
	MAX_TERM_OPERANDS = 3,
};

enum term_kind {
	TERM_NAME,   /* `text` is "sk" or "ns::x". Go's main.count is "main" and a member. */
	TERM_RESULT, /* $retval, or Go's further results from `number` 1 on. */
	TERM_NUMBER,
	TERM_SIZEOF, /* Of its operand, or else of its type. */

	/* These follow their first operand. */
	TERM_ARROW, /* To the member `text`. */
	TERM_DOT,
	TERM_INDEX,
	TERM_SLICE, /* [SECOND:THIRD] */
	TERM_AT_ENTRY,

	/* These come before it. */
	TERM_UNARY, /* `text` is one of * & - ! ~ */
	TERM_CAST,

	TERM_BINARY, /* `text` is the operator. */
	TERM_CHOICE, /* ?: */
	TERM_THIS_CPU,
	TERM_CONTAINER_OF, /* Its `text` is the way to the member: "a.b". */
};

typedef struct term {
	enum term_kind kind;
	char *text;
	uint64_t number;
	bool is_unsigned, is_long; /* Of a number. */
	char *type;		   /* Without its stars and qualifiers: "struct sock". */
	unsigned stars;
	unsigned depth;				  /* 0 without operands. */
	struct term *operands[MAX_TERM_OPERANDS]; /* NULL after the last. */
} term;

/* Takes @text and the operands, any of which may be NULL. */
term *term_new(enum term_kind kind, char *text, term *first, term *second);
void term_free(term *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(term, term_free)

/* What it starts from: the `sk` of `((struct tcp_sock *)sk)->snd_cwnd`. */
const term *term_root(const term *tree);
/* Whether it is a name or $retval with nothing but members and constant indexes, as perf has. */
bool term_is_access(const term *tree);
/* Whether it is a number, maybe with a minus before it. */
bool term_as_index(const term *tree, int64_t *index);
/* The last member on the way from its root, as it was typed; or NULL. */
const char *term_last_member(const term *tree);
