/* What a process, or the kernel, has mapped where. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/binary_state.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* Of `start` in the binary. */
	struct binary *binary;
	bool is_code;
};

/* All zeros is an empty space. */
struct address_space {
	struct mapping_node *root;
};

void address_space_clear(struct address_space *space);
/* Makes the empty @child a copy of @parent. */
void address_space_fork(const struct address_space *parent, struct address_space *child);
/* Replaces whatever @mapping overlaps. */
void address_space_add(struct address_space *space, struct mapping mapping);

/* Each returns NULL if there is none. The result is valid until the space changes. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The first mapping that starts above @address. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);
/* The last mapping of code that starts at or below @address. */
const struct mapping *address_space_code_below(const struct address_space *space, uint64_t address);
