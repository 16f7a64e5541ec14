/* Makes the field for a fetch in tracefs's own syntax, as typed or as an existing probe has it. */
#pragma once

#include "probe/plan/field.h"

/*
 * Fills in all of @made but its names. @def gives the kind and place of the probe. A fetch that
 * only the kernel understands, such as `file->f_mode` by BTF, is kept but gets no value.
 */
void field_of_fetch(const struct fetch_place *place, const probe_def *def, const char *fetch,
		    struct fetch_type type, struct plan_field *made);
