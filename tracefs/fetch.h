/* The syntax of a fetch: "%di", "+8(+0($arg1))", "@jiffies". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	FETCH_KEPT_OFFSETS = 16
};

enum fetch_base {
	FETCH_REGISTER,	     /* %REG */
	FETCH_ADDRESS,	     /* @ADDR */
	FETCH_SYMBOL,	     /* @SYM[+-OFF] */
	FETCH_FILE_OFFSET,   /* @+OFF */
	FETCH_STACK_POINTER, /* $stack */
	FETCH_STACK_SLOT,    /* $stackN */
	FETCH_RETVAL,	     /* $retval */
	FETCH_ARGUMENT,	     /* $argN */
	FETCH_COMM,	     /* $comm */
	FETCH_TASK,	     /* $current */
	FETCH_NUMBER,	     /* \INT */
	FETCH_TEXT,	     /* \"STR" */
	FETCH_BTF_NAME, /* PARAM[->MEMBER...] or $current->MEMBER, which the kernel looks up. */
};

struct fetch_shape {
	enum fetch_base base;
	const char *name; /* Of the register or symbol; it points into the text. */
	size_t name_length;
	uint64_t number;   /* The N of $stackN and $argN, or the INT, ADDR or OFF of the base. */
	unsigned loads;	   /* How many +OFF() lie around the base. */
	bool any_user;	   /* One of them is +uOFF()... */
	bool last_is_user; /* ...and the outermost is. */
	uint64_t offsets[FETCH_KEPT_OFFSETS]; /* Of the loads, outermost first. */
	/*
	 * this_cpu_read(X) counts as +0(this_cpu_ptr(X)). Element N says whether a this_cpu_ptr()
	 * lies just inside the N outermost loads.
	 */
	bool is_per_cpu[FETCH_KEPT_OFFSETS + 1];
	unsigned per_cpu_steps; /* How many there are. */
	bool uses_task;		/* $current, with or without members. */
};

static inline bool fetch_needs_kernel(const struct fetch_shape *shape)
{
	return shape->uses_task || shape->per_cpu_steps;
}

/* Whether the base reads memory. Right inside this_cpu_ptr(), an @ only gives the address. */
bool fetch_base_is_load(const struct fetch_shape *shape);
/* Puts @count times +0() around @shape. */
void fetch_wrap_in_loads(struct fetch_shape *shape, unsigned count);

/* Text that passes holds no blank, control byte, colon, # or ;. Fails with ERROR_USAGE. */
bool fetch_parse(const char *text, struct fetch_shape *shape, GError **error);
/* Whether @arch, as in struct tracefs_features, has the register that @shape names. */
bool fetch_check_register(const struct fetch_shape *shape, const char *arch, GError **error);
/* The length of the kernel symbol's name that starts @text. */
size_t fetch_symbol_length(const char *text);
