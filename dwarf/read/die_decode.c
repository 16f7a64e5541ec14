#include "dwarf/read/die_decode.h"

static uint32_t offset_of(const struct unit *unit, const struct reader *reader)
{
	return (uint32_t)(reader->at - unit->bytes.data);
}

bool die_at(struct unit *unit, uint64_t offset, struct die *die)
{
	if (!unit || offset < unit->root)
		return false;
	struct reader reader = reader_start(unit->bytes, offset);
	uint64_t code = reader_uleb(&reader);
	const struct abbrev *abbrev = code ? abbrev_find(&unit->abbrevs, code) : NULL;
	if (!abbrev)
		return false;
	*die = (struct die){ unit, abbrev, (uint32_t)offset, offset_of(unit, &reader) };
	return true;
}

bool unit_root(struct unit *unit, struct die *root)
{
	return unit && die_at(unit, unit->root, root);
}

bool die_child(const struct die *parent, struct die *child)
{
	struct unit *unit = parent->unit;
	if (!(parent->abbrev->flags & ABBREV_CHILDREN))
		return false;
	struct reader reader = reader_start(unit->bytes, parent->attributes);
	abbrev_skip(&unit->abbrevs, parent->abbrev, &unit->encoding, &reader);
	return die_at(unit, offset_of(unit, &reader), child);
}

/* The offset just past @die and all that it holds. */
static uint32_t die_end(const struct die *die)
{
	const struct unit *unit = die->unit;
	struct reader reader = reader_start(unit->bytes, die->offset);
	unsigned depth = 0;
	do {
		uint64_t code = reader_uleb(&reader);
		if (!code) {
			depth--;
			continue;
		}
		const struct abbrev *abbrev = abbrev_find(&unit->abbrevs, code);
		if (!abbrev)
			return (uint32_t)unit->bytes.size;
		uint32_t sibling = abbrev_skip(&unit->abbrevs, abbrev, &unit->encoding, &reader);
		if (sibling >= offset_of(unit, &reader))
			reader_skip(&reader, sibling - offset_of(unit, &reader));
		else if (abbrev->flags & ABBREV_CHILDREN)
			depth++;
	} while (depth && !reader.failed);
	return offset_of(unit, &reader);
}

bool die_next(struct die *die)
{
	return die_at(die->unit, die_end(die), die);
}

GArray *die_path(const struct die *ancestor, uint32_t offset)
{
	g_autoptr(GArray) path = g_array_sized_new(FALSE, FALSE, sizeof(struct die), 8);
	struct die die = *ancestor;
	g_array_append_val(path, die);
	while (die.offset != offset) {
		if (path->len > DIE_DEPTH_MOST || !die_child(&die, &die) || die.offset > offset)
			return NULL;
		for (struct die next = die;
		     die.offset != offset && die_next(&next) && next.offset <= offset;)
			die = next;
		g_array_append_val(path, die);
	}
	return g_steal_pointer(&path);
}

struct attribute_walk die_attributes(const struct die *die)
{
	return (struct attribute_walk){ die->unit,
					{ die->abbrev->attributes, die->unit->abbrevs.end },
					reader_start(die->unit->bytes, die->attributes) };
}

bool attribute_next(struct attribute_walk *walk, struct attribute *attribute)
{
	attribute->unit = walk->unit;
	attribute->name = (unsigned)reader_uleb(&walk->specs);
	unsigned form = (unsigned)reader_uleb(&walk->specs);
	if (!form)
		return false;
	form_read(&walk->values, &walk->unit->encoding, form, &attribute->value);
	if (form == DW_FORM_implicit_const)
		attribute->value.number = (uint64_t)reader_sleb(&walk->specs);
	return !walk->values.failed;
}

const char *attribute_string(const struct attribute *attribute)
{
	const struct unit *unit = attribute->unit;
	const struct bytes *data = unit->sections->data;
	uint64_t number = attribute->value.number;
	struct reader offsets;
	switch (attribute->value.form) {
	case DW_FORM_string:
		return (const char *)attribute->value.block.data;
	case DW_FORM_strp:
		return debug_string(data[SECTION_STR], number);
	case DW_FORM_line_strp:
		return debug_string(data[SECTION_LINE_STR], number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		if (!unit->set->shared)
			return NULL;
		return debug_string(unit->set->shared->sections->data[SECTION_STR], number);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		offsets =
			reader_start(data[SECTION_STR_OFFSETS],
				     unit->str_offsets_base + number * unit->encoding.offset_size);
		number = reader_uint(&offsets, unit->encoding.offset_size);
		return offsets.failed ? NULL : debug_string(data[SECTION_STR], number);
	default:
		return NULL;
	}
}

uint64_t attribute_address(const struct attribute *attribute)
{
	if (attribute->value.form == DW_FORM_addr)
		return attribute->value.number;
	return unit_address(attribute->unit, attribute->value.number);
}

/* Most searches fail, and the abbreviation alone tells that. */
static bool has_attribute(const struct die *die, unsigned name)
{
	struct reader specs = { die->abbrev->attributes, die->unit->abbrevs.end };
	for (;;) {
		uint64_t found = reader_uleb(&specs), form = reader_uleb(&specs);
		if (!form || found == name)
			return form;
		if (form == DW_FORM_implicit_const)
			reader_sleb(&specs);
	}
}

bool die_own_attribute(const struct die *die, unsigned name, struct attribute *attribute)
{
	if (!has_attribute(die, name))
		return false;
	for (struct attribute_walk walk = die_attributes(die); attribute_next(&walk, attribute);)
		if (attribute->name == name)
			return true;
	return false;
}
