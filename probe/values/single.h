/* Makes the field for one scalar, string or array of the source, by its type or by a cast. */
#pragma once

#include "probe/plan/field.h"
#include "probe/spec/spec.h"
#include "probe/variables/object.h"

struct field_request {
	struct fetch_type cast;
	enum special_cast reading;
	bool user;
	/* kp shows the value itself, so a `char *` is its string and a float is a number. */
	bool is_typed;
	bool computes, is_general; /* As in struct backend. */
	bool keeps_pointers;	   /* Not even a `char *` is followed. */
	unsigned max_bytes;	   /* Of a text; 0 for the default. */
};

/* Fills in all of @made but its names. *@caveat follows the argument in a note, or is NULL. */
bool field_of_object(const struct walker *walker, const struct object *object,
		     const struct field_request *request, struct plan_field *made,
		     const char **caveat, failure *why);
/* Whether kp shows a value of the type of @object as a string. */
bool object_is_text(const struct object *object);
