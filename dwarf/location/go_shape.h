/* A Go type as its compiler sees it: a row of words that each fit one register. */
#pragma once

#include "dwarf/location/location.h"
#include "elf/arch.h"

enum {
	/* No processor has more registers for arguments. */
	MAX_GO_WORDS = 32
};

struct go_word {
	uint64_t offset;
	unsigned size;
	bool is_float;
};

struct go_shape {
	uint64_t size;
	unsigned alignment;
	/* Whether `words` is all of it. Not so with an array of two or more, or too many fields. */
	bool has_words;
	/* Whether it is small enough for the optimizer to keep each word as a variable of its own.
	 */
	bool is_split;
	unsigned count;
	unsigned floats;
	struct go_word words[MAX_GO_WORDS];
};

/* False if the debug info does not describe all of @type. */
bool go_shape_of(const struct arch *arch, struct type type, struct go_shape *shape);
/* Makes @location of one piece for each word, with the padding that lies between them. */
void go_shape_locate(const struct go_shape *shape, const struct piece *pieces,
		     struct location *location);
