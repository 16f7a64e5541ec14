/* C's operators and casts on integers and pointers. Each leaves its result in its first operand. */
#pragma once

#include "probe/variables/object.h"

/* The value of an integer or a pointer, under its guard; or NULL. */
const expr *arithmetic_value(const struct walker *walker, const struct object *object,
			     failure *why);
/* Makes an array the pointer to its first element, and a reference or an atomic its value. */
bool arithmetic_decay(const struct walker *walker, struct object *object, failure *why);

/* @sign is one of - ! ~ */
bool arithmetic_unary(const struct walker *walker, char sign, struct object *operand, failure *why);
bool arithmetic_binary(const struct walker *walker, const char *sign, struct object *left,
		       const struct object *right, failure *why);
bool arithmetic_choose(const struct walker *walker, struct object *condition,
		       const struct object *if_true, const struct object *if_false, failure *why);
bool arithmetic_cast(const struct walker *walker, struct object *operand, struct type type,
		     failure *why);
bool arithmetic_take_address(const struct walker *walker, struct object *operand, failure *why);
