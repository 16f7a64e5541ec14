/* Where a hit stands in a call graph. bpf/kernel/trees.h has an example, and includes this too. */
#pragma once

#include <linux/types.h>

struct tree_place {
	__u32 tree;  /* One for each call of the root; 0 outside a graph. */
	__u32 order; /* In which the calls of the tree began. The root's is 0. */
	__u32 last;  /* The order of the last call that began before this one ended. */
};
