#include "dwarf/form.h"

int form_size(const struct encoding *encoding, unsigned form)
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

static void read_varying(struct reader *reader, struct form_value *value)
{
	switch (value->form) {
	case DW_FORM_sdata:
		value->number = (uint64_t)reader_sleb(reader);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value->number = reader_uleb(reader);
		break;
	case DW_FORM_string:
		value->block.data = (const uint8_t *)reader_string(reader);
		value->block.size = strlen((const char *)value->block.data) + 1;
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		value->block = reader_bytes(reader, reader_uleb(reader));
		break;
	case DW_FORM_block1:
		value->block = reader_bytes(reader, reader_uint(reader, 1));
		break;
	case DW_FORM_block2:
		value->block = reader_bytes(reader, reader_uint(reader, 2));
		break;
	case DW_FORM_block4:
		value->block = reader_bytes(reader, reader_uint(reader, 4));
		break;
	case DW_FORM_data16:
		value->block = reader_bytes(reader, 16);
		break;
	default:
		reader_fail(reader);
	}
}

void form_read(struct reader *reader, const struct encoding *encoding, unsigned form,
	       struct form_value *value)
{
	if (form == DW_FORM_indirect)
		form = (unsigned)reader_uleb(reader);
	*value = (struct form_value){ .form = form };
	int size = form_size(encoding, form);
	if (size == 4) /* By far the commonest, and a plain load when the size is a constant. */
		value->number = reader_uint(reader, 4);
	else if (size == 1)
		value->number = reader_u8(reader);
	else if (size > 0)
		value->number = reader_uint(reader, (size_t)size);
	else if (size == 0)
		value->number = 1;
	else
		read_varying(reader, value);
}

bool form_is_block(unsigned form)
{
	return form == DW_FORM_exprloc || form == DW_FORM_block || form == DW_FORM_block1 ||
	       form == DW_FORM_block2 || form == DW_FORM_block4 || form == DW_FORM_data16;
}

bool form_is_constant(unsigned form)
{
	return form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
	       form == DW_FORM_data8 || form == DW_FORM_sdata || form == DW_FORM_udata ||
	       form == DW_FORM_implicit_const;
}
