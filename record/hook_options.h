/* How a user's record hooks are to be run. */
#pragma once

#include "bpf/user_filter.h"

enum {
	HOOK_DEFAULT_TIMEOUT_MS = 5000
};

struct hook_options {
	const char *path;	   /* A shared object, or C. */
	const user_filter *filter; /* Or NULL. */
	const char *output;	   /* The recording. With "-", the hooks' stdout goes to stderr. */
	unsigned timeout_ms;	   /* For loading, and for each call. */
};
