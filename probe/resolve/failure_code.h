/* The kinds of reason for leaving out a value or a site. docs/json.md explains them to users. */
#pragma once

#include <stdbool.h>

enum failure_code {
	FAILURE_NONE,

	/* The same argument might be read at another line. */
	FAILURE_OPTIMIZED_OUT,
	FAILURE_ENTRY_VALUE,
	FAILURE_COMPUTED,
	FAILURE_REGISTER,
	FAILURE_SPLIT,
	FAILURE_NOT_STORED,
	FAILURE_NO_FRAME,
	FAILURE_CONVENTION,
	FAILURE_OUT_OF_SCOPE,
	FAILURE_NOT_DECLARED,
	FAILURE_SHADOWED,
	FAILURE_NO_SCOPE,
	FAILURE_MOVED,

	/* It would fail anywhere in the function. */
	FAILURE_UNKNOWN,
	FAILURE_MEMBER,
	FAILURE_TYPE,
	FAILURE_AMBIGUOUS,
	FAILURE_NULL,
	FAILURE_OUT_OF_SCOPE_AT_RETURN,
	FAILURE_FLOAT,
	FAILURE_AGGREGATE,
	FAILURE_PER_CPU,
	FAILURE_THREAD_LOCAL,
	FAILURE_VOID,
	FAILURE_UNUSED_RESULT,
	FAILURE_ELSEWHERE,
	FAILURE_NO_DEBUG_INFO,
	FAILURE_NO_SYMBOL,
	FAILURE_DAMAGED,
	FAILURE_FREED,
	FAILURE_POINTER_WIDTH,
	FAILURE_NOT_SAVED, /* The entry of a call saved nothing to read it from. */
	FAILURE_BACKEND,
	FAILURE_LIMIT,
	FAILURE_REFUSED,
	FAILURE_CAST,
	FAILURE_OPERAND,

	/* The whole site is left out. */
	FAILURE_SHARED,
	FAILURE_INLINED,
	FAILURE_NOT_ENTRY,
	FAILURE_UNSAFE_RETURN,
	FAILURE_NO_PLACE,
	FAILURE_RED_ZONE,
	FAILURE_INSTRUCTION,
	FAILURE_FREED_INIT,
	FAILURE_MARKER,
	FAILURE_KPROBE, /* Plus an enum kprobe_refusal. */
};

/* The word for JSON, such as "optimized-out"; NULL for FAILURE_NONE. */
const char *failure_code_name(enum failure_code code);

static inline bool failure_depends_on_place(enum failure_code code)
{
	return code != FAILURE_NONE && code <= FAILURE_MOVED;
}
