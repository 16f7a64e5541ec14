/* Why an argument cannot be read at a site. */
#pragma once

#include "dwarf/location/location.h"
#include "elf/arch.h"
#include "probe/resolve/failure_code.h"

/* For the reader of `kp probe --json`: the value is `fetch * scale + addend`, cut to `bits`. */
struct formula {
	char *fetch; /* NULL if there is no such way. */
	char *type;
	uint64_t scale;
	uint64_t addend;
	unsigned bits;
	bool is_signed;
};

void formula_clear(struct formula *formula);

typedef struct failure {
	enum failure_code code;
	char *reason; /* Follows the argument: "is optimized out". */
	char *hint;
	struct formula formula;
	bool is_traceable; /* A definition cannot read it, but kp trace can. */
} failure;

void failure_clear(failure *why);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(failure, failure_clear)

/* All of these return false. */
bool failure_set(failure *why, enum failure_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool failure_hint(failure *why, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts the sentence @line after the hint so far. */
bool failure_add_hint(failure *why, const char *line);
/* Gives @why all that @other has, and clears that. */
bool failure_move(failure *why, failure *other);
/* The hint is all the lines of @error. */
bool failure_hint_error(failure *why, const GError *error);
bool failure_set_absence(failure *why, enum absence absence, const struct arch *arch);
