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

static inline int form_size(const struct encoding *encoding, unsigned form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_addr:
		return encoding->address_size;
	case DW_FORM_ref_addr:
		return encoding->version == 2 ? encoding->address_size : encoding->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding->offset_size;
	default:
		return FORM_SIZE_VARIES;
	}
}

/* An unknown form fails @reader. */
void form_read(struct reader *reader, const struct encoding *encoding, unsigned form,
	       struct form_value *value);
bool form_is_block(unsigned form);
bool form_is_constant(unsigned form);
