/*
 * Finds the test that made a path end in its error.
 *
 *       mov  $-22,%ebx      Compilers set an error early, and share one exit. So the line of the
 *       cmp  $88,%esi       constant says little, and neither does that of the last branch.
 *       jl   out        <-  This one decides: had it gone the other way, the function could have
 *       call work           returned something else.
 *       mov  %eax,%ebx
 *   out:test %rdi,%rdi
 *       je   1f             This one does not: both ways return %ebx.
 *       call unlock
 *   1:  mov  %ebx,%eax
 *
 * So the forks of the path are tried from the last one back, each by running the code that it has
 * not chosen.
 */
#pragma once

#include "trace/why/path.h"

enum {
	MAX_ERRNO = 4095
};

/* The value that is to be explained, and where the path hands it on. */
struct outcome {
	struct origin origin;
	uint64_t number;
	unsigned bytes; /* That count of it. */
	guint call;	/* The step of a call that takes it and gives it back; or NO_STEP. */
	unsigned reg;	/* In which that call takes it. */
};

struct deciders {
	const struct path_fork *last; /* NULL if every way comes to the same. */
	const struct path_fork
		*rival; /* An earlier one, if `last` may only have let its error be. */
};

/* Among the forks before the step @end. */
struct deciders deciders_find(const path *taken, const struct outcome *found, guint end);

/* Whether the low half of @number is a negative errno. */
static inline bool number_is_error(uint64_t number)
{
	return (uint32_t)number >= (uint32_t)-MAX_ERRNO;
}
