/*
 * The kernel's filter language, for values that only kp has: computed ones, and the arguments and
 * duration of a return.
 *
 *   FILTER = ALL { "||" ALL }
 *   ALL    = TERM { "&&" TERM }
 *   TERM   = "!" TERM | "(" FILTER ")" | FIELD ( == != < <= > >= & ~ ) VALUE
 *
 * Beyond the kernel's numbers and strings, a VALUE may be a fraction, a time such as 2ms, or the
 * name of an enumerator or errno.
 */
#pragma once

#include "capture/traced_value.h"

enum {
	TRACED_FILTER_MOST_DEPTH = 64,
	TRACED_FILTER_MOST_BYTES = 65536,
};

enum comparison {
	COMPARE_EQUAL,
	COMPARE_UNEQUAL,
	COMPARE_AT_MOST,
	COMPARE_AT_LEAST,
	COMPARE_LESS,
	COMPARE_MORE,
	COMPARE_BITS,
	COMPARE_GLOB,
};

struct filter_test {
	char *field;
	enum comparison comparison;
	char *text; /* The value, without quotes. */
	enum operand_kind {
		OPERAND_INTEGER,
		OPERAND_REAL, /* Also a time, in nanoseconds. */
		OPERAND_WORD,
		OPERAND_STRING,
	} operand;
	long double number; /* Holds every 64-bit integer of either sign. */
};

typedef struct traced_filter traced_filter;

/* Fails with ERROR_USAGE, or ERROR_LIMIT past a limit. */
traced_filter *traced_filter_new(const char *text, GError **error);
void traced_filter_free(traced_filter *parsed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(traced_filter, traced_filter_free)

/* Every struct filter_test in it. */
const GPtrArray *traced_filter_tests(const traced_filter *parsed);
/* A test of a value that is not among the @count @values, or could not be read, fails. */
bool traced_filter_match(const traced_filter *parsed, const struct traced_value *values,
			 size_t count);
