/* What the user allows while a probe point is resolved. */
#pragma once

#include <stdbool.h>

struct resolve_options {
	bool no_inlines;
	bool force;
	bool conditions; /* As in struct plan_options. */
	bool shared;
};
