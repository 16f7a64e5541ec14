/* How a field is to be made of an object, and the state of making it. */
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

struct field_maker {
	const struct walker *walker;
	struct object *object;
	const struct field_request *request;
	struct plan_field *made;
	const char **caveat;
	failure *why;
};
