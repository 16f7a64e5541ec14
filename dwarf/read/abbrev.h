/*
 * Abbreviations, compiled for skipping. Most entries are of no interest, so each abbreviation
 * becomes a short program in which a run of fixed-size attributes is a single step.
 */
#pragma once

#include "dwarf/read/form.h"

enum abbrev_flags {
	ABBREV_CHILDREN = 1 << 0,
	ABBREV_CODE = 1 << 1, /* It has an address, an entry point or address ranges. */
	ABBREV_DECLARATION = 1 << 2,
	ABBREV_ORIGIN = 1 << 3, /* It inherits attributes from another entry. */
	ABBREV_INLINE = 1 << 4, /* It describes what the copies of an inlined function share. */
};

enum {
	STEP_END = 0,
	STEP_SIBLING = UINT16_MAX
};

struct abbrev_step {
	uint16_t skip;
	uint16_t then; /* A form whose size varies, or one of the two above. */
};

struct abbrev {
	const uint8_t *attributes; /* The (name, form) pairs in .debug_abbrev. */
	uint32_t code;
	uint32_t first_step;
	uint16_t tag;
	uint16_t flags;
};

struct abbrev_table {
	struct abbrev *abbrevs;
	uint32_t count;
	struct abbrev_step *steps;
	const uint8_t *start;
	const uint8_t *end;
	struct encoding encoding;
};

bool abbrev_table_read(struct abbrev_table *table, struct bytes section, uint64_t offset,
		       const struct encoding *encoding);
/* The same, but reads only if *@last, which it keeps up, is another: many units may use one table.
 */
bool abbrev_table_share(struct abbrev_table *table, struct abbrev_table *last, struct bytes section,
			uint64_t offset, const struct encoding *encoding);
void abbrev_table_clear(struct abbrev_table *table);
const struct abbrev *abbrev_search(const struct abbrev_table *table, uint64_t code);

/* NULL if there is none. Compilers number them from 1, in order. */
static inline const struct abbrev *abbrev_find(const struct abbrev_table *table, uint64_t code)
{
	if (G_LIKELY(code - 1 < table->count && table->abbrevs[code - 1].code == code))
		return &table->abbrevs[code - 1];
	return abbrev_search(table, code);
}

/* Moves @reader past an entry's attributes. Returns its DW_AT_sibling, or 0. */
static inline uint32_t abbrev_skip(const struct abbrev_table *table, const struct abbrev *abbrev,
				   const struct encoding *encoding, struct reader *reader)
{
	uint32_t sibling = 0;
	for (const struct abbrev_step *step = &table->steps[abbrev->first_step];; step++) {
		struct form_value unused;
		reader_skip(reader, step->skip);
		if (step->then == STEP_END)
			return sibling;
		if (step->then == STEP_SIBLING)
			sibling = (uint32_t)reader_uint(reader, 4);
		else
			form_read(reader, encoding, step->then, &unused);
	}
}
