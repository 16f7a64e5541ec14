#include "dwarf/read/form.h"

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
