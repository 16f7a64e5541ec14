#include "selftest/suite.h"

const struct suite *const suites[] = {
	&access_suite,
	&features_suite,
	&debug_info_suite,
	&kallsyms_suite,
	&kprobe_suite,
	&uprobe_suite,
	&marker_suite,
	&openat_suite,
	&times_suite,
	&backward_suite,
	&switch_suite,
	&topology_suite,
	&unwinding_suite,
	&decoding_suite,
	&bpf_suite,
	&hook_suite,
	NULL,
};
