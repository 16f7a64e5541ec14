/* Why the running kernel refused a definition. */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/tracefs.h"

/*
 * Sets @error for the errno @number of writing @def, and returns false. @old_log is error_log as
 * it was before (or NULL), so that an earlier failure of the same line is not taken for this one.
 */
bool refusal_explain(const tracefs *fs, const probe_def *def, int number, const char *old_log,
		     GError **error);
