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
/* On x86-64, whether a caller of the function at @entry reads %rdx. In doubt if no call is found.
 */
enum result_fate result_second_register_fate(debug_info *info, uint64_t entry);
