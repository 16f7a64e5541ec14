#include "dwarf/read/die.h"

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

static bool die_in_set(struct unit_set *set, uint64_t offset, struct die *die)
{
	struct unit *unit = set ? unit_set_at(set, offset) : NULL;
	return unit && die_at(unit, offset - unit->offset, die);
}

bool die_in_section(struct unit *unit, uint64_t offset, struct die *die)
{
	if (unit->split)
		return die_at(unit, offset - unit->offset, die);
	return die_in_set(unit->set, offset, die);
}

bool attribute_reference(const struct attribute *attribute, struct die *die)
{
	struct unit *unit = attribute->unit;
	uint64_t number = attribute->value.number;
	switch (attribute->value.form) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		return die_at(unit, number, die);
	case DW_FORM_ref_addr:
		return die_in_section(unit, number, die);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return die_in_set(unit->set->shared, number, die);
	case DW_FORM_ref_sig8:
		unit = unit_set_signed(unit->set, number);
		return unit && die_at(unit, unit->signed_type, die);
	default:
		return false;
	}
}

bool die_own_attribute(const struct die *die, unsigned name, struct attribute *attribute)
{
	for (struct attribute_walk walk = die_attributes(die); attribute_next(&walk, attribute);)
		if (attribute->name == name)
			return true;
	return false;
}

bool die_origin(const struct die *die, struct die *origin)
{
	if (!(die->abbrev->flags & ABBREV_ORIGIN))
		return false;
	struct attribute attribute;
	for (struct attribute_walk walk = die_attributes(die); attribute_next(&walk, &attribute);)
		if (attribute.name == DW_AT_abstract_origin ||
		    attribute.name == DW_AT_specification)
			return attribute_reference(&attribute, origin);
	return false;
}

struct die die_abstract(const struct die *die)
{
	struct die abstract = *die;
	struct attribute origin;
	for (unsigned i = 0; i < DIE_ORIGINS_MOST && abstract.abbrev->flags & ABBREV_ORIGIN; i++)
		if (!die_own_attribute(&abstract, DW_AT_abstract_origin, &origin) ||
		    !attribute_reference(&origin, &abstract))
			break;
	return abstract;
}

bool die_attribute(const struct die *die, unsigned name, struct attribute *attribute)
{
	struct die holder = *die;
	for (unsigned i = 0; i < DIE_ORIGINS_MOST; i++) {
		if (die_own_attribute(&holder, name, attribute))
			return true;
		if (!die_origin(&holder, &holder))
			break;
	}
	return false;
}

static const char *die_string(const struct die *die, unsigned name)
{
	struct attribute attribute;
	return die_attribute(die, name, &attribute) ? attribute_string(&attribute) : NULL;
}

uint64_t die_number(const struct die *die, unsigned name, uint64_t otherwise)
{
	struct attribute attribute;
	return die_attribute(die, name, &attribute) ? attribute.value.number : otherwise;
}

bool die_reference(const struct die *die, unsigned name, struct die *target)
{
	struct attribute attribute;
	return die_attribute(die, name, &attribute) && attribute_reference(&attribute, target);
}

const char *die_name(const struct die *die)
{
	return die_string(die, DW_AT_name);
}

const char *die_linkage_name(const struct die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);
	return name ? name : die_string(die, DW_AT_MIPS_linkage_name);
}

/* With type units, a class may stand outside its scopes, and refer to an entry that is in them. */
static bool class_stands_elsewhere(const struct die *die, struct die *home)
{
	return die_is_class(die) &&
	       (die_origin(die, home) || die_reference(die, DW_AT_signature, home));
}

static void prepend_scopes(GString *name, struct die inner)
{
	struct die root;
	for (unsigned hops = 0; hops < DIE_ORIGINS_MOST && unit_root(inner.unit, &root); hops++) {
		g_autoptr(GArray) path = die_path(&root, inner.offset);
		/* The first is the unit. The last is part of a scope unless it is the named entry.
		 */
		guint count = path && path->len ? path->len - !hops : 0;
		for (; count > 1; count--) {
			const struct die *outer = &g_array_index(path, struct die, count - 1);
			if (class_stands_elsewhere(outer, &inner))
				break;
			const char *part = die_name(outer);
			if (!part && die_tag(outer) == DW_TAG_namespace)
				part = "(anonymous namespace)";
			if (part)
				g_string_prepend(g_string_prepend(name, "::"), part);
		}
		if (count <= 1)
			return;
	}
}

char *die_qualified_name(const struct die *die)
{
	const char *own = die_name(die);
	struct die declaration = *die;
	for (unsigned i = 0; i < DIE_ORIGINS_MOST && die_origin(&declaration, &declaration);)
		i++;
	if (!own || unit_is_c(declaration.unit))
		return g_strdup(own);
	GString *name = g_string_new(own);
	prepend_scopes(name, declaration);
	return g_string_free(name, FALSE);
}

bool die_is_plain_enum(const struct die *die)
{
	return die_tag(die) == DW_TAG_enumeration_type && !die_number(die, DW_AT_enum_class, 0);
}
