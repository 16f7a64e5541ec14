/* How to record one scalar, string or array: a fetch, its type, and what the result means. */
#pragma once

#include "probe/fetch_text.h"
#include "probe/plan.h"

struct reading_request {
	struct fetch_type cast;
	bool user;
	const struct plan_options *options;
};

typedef struct reading {
	char *fetch;
	char *type;
	struct plan_argument meaning; /* Without its expression. */
	const char *caveat;	      /* Follows the argument in a note; or NULL. */
} reading;

void reading_clear(reading *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reading, reading_clear)

/* May change @object. */
bool reading_of_object(const struct walker *walker, struct fetch_place *place, struct object *object,
		       const struct reading_request *request, reading *result, failure *why);
