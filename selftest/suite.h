/* The tests of kp test. Each suite has one number, and its checks are the subtests. */
#pragma once

#include "selftest/needs.h"
#include "selftest/trial.h"

struct check {
	const char *name; /* NULL if it is its suite's only one. */
	unsigned needs;	  /* Of enum need. Without one of them it is skipped. */
	/* NULL ends a list. False is a failure, unless it came from trial_skip(). */
	bool (*run)(struct trial *trial, GError **error);
};

struct suite {
	const char *name;
	const struct check *checks;
};

/* Scripts may use the numbers, so new suites and checks go at the end. Ends with NULL. */
extern const struct suite *const suites[];

extern const struct suite access_suite, features_suite, debug_info_suite, kallsyms_suite;
extern const struct suite kprobe_suite, uprobe_suite, marker_suite, decoding_suite;
extern const struct suite openat_suite, times_suite;
extern const struct suite backward_suite, switch_suite, topology_suite, unwinding_suite;
extern const struct suite bpf_suite, hook_suite;
