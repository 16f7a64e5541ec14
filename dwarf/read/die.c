#include "dwarf/read/die.h"

#include "dwarf/read/unit_set.h"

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
