/* Makes the field for one scalar, string or array of the source, by its type or by a cast. */
#pragma once

#include "probe/values/maker.h"

/* Fills in all of @made but its names. *@caveat follows the argument in a note, or is NULL. */
bool field_of_object(const struct walker *walker, const struct object *object,
		     const struct field_request *request, struct plan_field *made,
		     const char **caveat, failure *why);
/* Whether kp shows a value of the type of @object as a string. */
bool object_is_text(const struct object *object);
