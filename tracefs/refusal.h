/* Why the running kernel refused a definition. */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/tracefs.h"

/*
 * Sets @error for the errno @number of writing @def, and returns false. @old_log is error_log as
 * it was before (or NULL), so that an earlier failure of the same line is not taken for this one.
 */
bool refusal_explain(const tracefs *fs, const probe_def *def, int number, const char *old_log,
		     GError **error);

/* What the kernel's symbols and lists say about the place of a refused kprobe. */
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
