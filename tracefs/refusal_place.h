/* What the kernel's symbols and lists say about the place of a refused kprobe. */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/tracefs.h"

struct place_finding {
	char *function; /* The function that holds the place, if that is known. */
	uint64_t offset;
	const char *reason; /* Follows the function's name; NULL if nothing was found. */
	const char *hint;
};

/* The caller frees `function`. */
struct place_finding refusal_examine_place(const tracefs *fs, const struct probe_place *place);
/* Whether /proc/kallsyms can be read and lacks @symbol. */
bool refusal_symbol_is_missing(const char *symbol);
