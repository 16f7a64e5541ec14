/* How attribute values are encoded. */
#pragma once

#include <dwarf.h>

#include "base/reader.h"

/* What a unit's or line table's header says about the widths of forms. */
struct encoding {
	uint8_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

/* A value as it is stored: a number, or bytes for a block or an inline string. */
struct form_value {
	unsigned form;
	uint64_t number;
	struct bytes block;
};

enum {
	FORM_SIZE_VARIES = -1
};

int form_size(const struct encoding *encoding, unsigned form);
/* An unknown form fails @reader. */
void form_read(struct reader *reader, const struct encoding *encoding, unsigned form,
	       struct form_value *value);
bool form_is_block(unsigned form);
bool form_is_constant(unsigned form);
