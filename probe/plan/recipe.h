/* How to record one scalar, string or array: a fetch, its type, and what the result means. */
#pragma once

#include "probe/plan/fetch_text.h"
#include "probe/plan/plan.h"

struct recipe_request {
	struct fetch_type cast;
	bool user;
	const struct plan_options *options;
};

typedef struct recipe {
	char *fetch;
	char *type;
	struct plan_argument meaning; /* Without its expression. */
	const char *caveat;	      /* Follows the argument in a note; or NULL. */
} recipe;

void recipe_clear(recipe *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(recipe, recipe_clear)

/* Where only the option `computed` would have helped, @why gets the formula. */
bool recipe_of_object(const struct walker *walker, struct fetch_place *place,
		      const struct object *object, const struct recipe_request *request,
		      recipe *result, failure *why);
