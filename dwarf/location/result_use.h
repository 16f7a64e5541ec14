/* A compiler that sees every caller of a function drops a result that none of them uses. */
#pragma once

#include "dwarf/sites/site.h"

enum result_fate {
	RESULT_KEPT,
	RESULT_DROPPED,
	RESULT_IN_DOUBT,
};

/* For a function that returns an integer or a pointer. DWARF does not say, so the code must. */
enum result_fate result_fate_of(debug_info *info, const struct die *function);
