/* The part of tracefs/check.h that looks at one argument. */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/features.h"
#include "tracefs/limits.h"

/* What a definition's arguments have used so far. */
struct argument_totals {
	guint count;
	size_t record_bytes;
	size_t line_bytes;
	size_t rewritten_bytes;
};

/* Counts @argument without checking it. */
void argument_totals_add(struct argument_totals *totals, const struct fetch_argument *argument);
/* Checks and counts @argument as the one after the first @totals->count of @def. */
bool argument_check(const probe_def *def, const struct fetch_argument *argument,
		    const struct tracefs_features *features, struct argument_totals *totals,
		    GError **error);
