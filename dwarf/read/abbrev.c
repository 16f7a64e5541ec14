#include "dwarf/read/abbrev.h"

#include <stdlib.h>

enum {
	ABBREVS_MOST = 1 << 16,
	ATTRIBUTES_MOST = 128
};

enum {
	FORMS_KNOWN = DW_FORM_addrx4 + 1
};

/* Tables, as a kernel has millions of attributes, in an order that no branch predictor learns. */
static const uint8_t attribute_flags[] = {
	[DW_AT_low_pc] = ABBREV_CODE,
	[DW_AT_entry_pc] = ABBREV_CODE,
	[DW_AT_ranges] = ABBREV_CODE,
	[DW_AT_inline] = ABBREV_INLINE,
	[DW_AT_declaration] = ABBREV_DECLARATION,
	[DW_AT_abstract_origin] = ABBREV_ORIGIN,
	[DW_AT_specification] = ABBREV_ORIGIN,
	[UINT8_MAX] = 0,
};

static bool compile(struct reader *reader, const struct encoding *encoding, const int *sizes,
		    struct abbrev *abbrev, GArray *steps)
{
	struct abbrev_step program[ATTRIBUTES_MOST + 1];
	unsigned length = 0;
	uint16_t skip = 0;
	for (unsigned i = 0; i <= ATTRIBUTES_MOST; i++) {
		uint64_t name = reader_uleb(reader);
		uint64_t form = reader_uleb(reader);
		if (!form) {
			program[length++] = (struct abbrev_step){ skip, STEP_END };
			g_array_append_vals(steps, program, length);
			return !name && !reader->failed;
		}
		if (form >= STEP_SIBLING)
			return false;
		if (form == DW_FORM_implicit_const)
			reader_sleb(reader);
		abbrev->flags |= attribute_flags[MIN(name, UINT8_MAX)];
		int size = form < FORMS_KNOWN ? sizes[form] : form_size(encoding, (unsigned)form);
		bool is_sibling = name == DW_AT_sibling && form == DW_FORM_ref4;
		if (size != FORM_SIZE_VARIES && !is_sibling) {
			skip += size;
			continue;
		}
		program[length++] = (struct abbrev_step){ skip, is_sibling ? STEP_SIBLING : form };
		skip = 0;
	}
	return false;
}

static int compare_codes(const void *left, const void *right)
{
	uint32_t a = ((const struct abbrev *)left)->code;
	uint32_t b = ((const struct abbrev *)right)->code;
	return (a > b) - (a < b);
}

bool abbrev_table_read(struct abbrev_table *table, struct bytes section, uint64_t offset,
		       const struct encoding *encoding)
{
	g_autoptr(GArray) abbrevs = g_array_sized_new(FALSE, FALSE, sizeof(struct abbrev), 256);
	g_autoptr(GArray) steps = g_array_sized_new(FALSE, FALSE, sizeof(struct abbrev_step), 512);
	struct reader reader = reader_start(section, offset);
	bool in_order = true;
	int sizes[FORMS_KNOWN];
	for (unsigned form = 0; form < FORMS_KNOWN; form++)
		sizes[form] = form_size(encoding, form);
	for (uint64_t code = reader_uleb(&reader); code; code = reader_uleb(&reader)) {
		struct abbrev abbrev = { .code = (uint32_t)code, .first_step = steps->len };
		abbrev.tag = (uint16_t)reader_uleb(&reader);
		abbrev.flags = reader_u8(&reader) ? ABBREV_CHILDREN : 0;
		abbrev.attributes = reader.at;
		if (abbrevs->len == ABBREVS_MOST ||
		    !compile(&reader, encoding, sizes, &abbrev, steps))
			return false;
		g_array_append_val(abbrevs, abbrev);
		in_order &= code == abbrevs->len;
	}
	if (!in_order)
		g_array_sort(abbrevs, compare_codes);
	if (!abbrevs->len)
		return false;
	table->count = abbrevs->len;
	table->start = section.data + offset;
	table->encoding = *encoding;
	table->abbrevs = g_rc_box_dup(abbrevs->len * sizeof(struct abbrev), (void *)abbrevs->data);
	table->steps = g_rc_box_dup(steps->len * sizeof(struct abbrev_step), (void *)steps->data);
	table->end = reader.end;
	return true;
}

bool abbrev_table_share(struct abbrev_table *table, struct abbrev_table *last, struct bytes section,
			uint64_t offset, const struct encoding *encoding)
{
	if (offset >= section.size)
		return false;
	if (last->start != section.data + offset ||
	    memcmp(&last->encoding, encoding, sizeof(*encoding))) {
		abbrev_table_clear(last);
		if (!abbrev_table_read(last, section, offset, encoding))
			return false;
	}
	*table = *last;
	g_rc_box_acquire(table->abbrevs);
	g_rc_box_acquire(table->steps);
	return true;
}

void abbrev_table_clear(struct abbrev_table *table)
{
	g_clear_pointer(&table->abbrevs, g_rc_box_release);
	g_clear_pointer(&table->steps, g_rc_box_release);
	*table = (struct abbrev_table){ 0 };
}

const struct abbrev *abbrev_search(const struct abbrev_table *table, uint64_t code)
{
	struct abbrev key = { .code = (uint32_t)code };
	return bsearch(&key, table->abbrevs, table->count, sizeof(key), compare_codes);
}
