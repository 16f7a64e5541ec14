/* What an expression starts from: variables, results, `current` and `errno`. */
#pragma once

#include "probe/variables/visible.h"

struct evaluator {
	const visible *scope;
	bool is_return;	  /* The scope is that of the function's entry, and the probe is at its end.
			   */
	bool is_named;	  /* The user has named what is looked up. */
	GPtrArray *notes; /* Takes sentences for the user, and frees them. May be NULL. */
};

/* At a return, a parameter is what it was at the entry. */
bool roots_find_name(const struct evaluator *evaluator, const char *name, struct object *object,
		     failure *why);
/* Only Go has a result whose @number is not 0. One whose type is unknown is a `long`. */
bool roots_find_result(const struct evaluator *evaluator, unsigned number, struct object *object,
		       failure *why);

enum root_kind {
	ROOT_CONSTANT, /* Or it is unknown. */
	ROOT_PARAMETER,
	ROOT_OF_RETURN, /* What outlives the call, a Go result, or a local, which is gone by then.
			 */
};

/* For a name in a return probe. */
enum root_kind roots_classify(const struct evaluator *evaluator, const char *name);
