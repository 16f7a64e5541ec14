/* What a binary's debug info says of an offset: its source line, and the calls inlined there. */
#pragma once

#include "symbols/binary.h"

struct inlined_call {
	const struct function *function; /* NULL ends a list. */
	const char *line;		 /* Of the call, as binary_line() gives one. */
};

struct source_position binary_position(struct binary *binary, uint64_t offset);
/* "file.c:12", safe to show; NULL if unknown. Equal texts are one pointer. */
const char *binary_line(struct binary *binary, uint64_t offset);
/* The innermost first. The list belongs to @binary. */
const struct inlined_call *binary_inlined_calls(struct binary *binary, uint64_t offset);
