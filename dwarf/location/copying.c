#include "dwarf/location/copying.h"

#include "dwarf/read/die_type.h"

/* How many of its copy and move constructors, or of its destructors, are of each kind. */
struct specials {
	unsigned written, defaulted, deleted;
	bool has_doubt;
};

/* *@has_more says that further parameters follow. GCC does not record whether those have defaults.
 */
static bool takes_own_class(const struct die *constructor, const struct die *class, bool *has_more)
{
	struct die parameter;
	for (bool more = die_child(constructor, &parameter); more; more = die_next(&parameter)) {
		if (die_tag(&parameter) != DW_TAG_formal_parameter ||
		    die_number(&parameter, DW_AT_artificial, 0))
			continue;
		struct type_info info, referent;
		type_resolve(die_type(&parameter), &info);
		struct die meant = type_die(type_resolve(info.target, &referent));
		*has_more = die_next(&parameter) && die_tag(&parameter) == DW_TAG_formal_parameter;
		return info.kind == TYPE_REFERENCE && meant.unit &&
		       (die_equal(&meant, class) || !g_strcmp0(referent.name, die_name(class)));
	}
	return false;
}

/* One that the compiler has made only passes on what the members and bases need. */
static void count(const struct die *method, struct specials *kinds)
{
	if (die_number(method, DW_AT_deleted, 0))
		kinds->deleted++;
	else if (die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class ||
		 die_number(method, DW_AT_artificial, 0))
		kinds->defaulted++;
	else
		kinds->written++;
}

/* GCC does not say it outright, as clang does. A constructor that is a template has < in its name.
 */
static enum copying judge_methods(const struct die *class, const char *name)
{
	g_autofree char *constructor = g_strndup(name, strcspn(name, "<"));
	struct specials copies = { 0 }, destructors = { 0 };
	struct die child;
	for (bool more = die_child(class, &child); more; more = die_next(&child)) {
		const char *own = die_tag(&child) == DW_TAG_subprogram ? die_name(&child) : NULL;
		if (die_number(&child, DW_AT_virtuality, 0))
			return COPYING_BY_CODE;
		if (own && *own == '~')
			count(&child, &destructors);
		bool has_more = false;
		if (!own || !g_str_equal(own, constructor) ||
		    !takes_own_class(&child, class, &has_more))
			continue;
		copies.has_doubt |= has_more;
		if (!has_more)
			count(&child, &copies);
	}
	/* With constraints, both kinds are declared, and nothing shows which one holds. */
	if ((destructors.written && destructors.defaulted) ||
	    (copies.written && copies.written + copies.defaulted > 2))
		return COPYING_UNKNOWN;
	if (copies.written || destructors.written)
		return strstr(class->unit->producer, "strict-dwarf") ? COPYING_UNKNOWN
								     : COPYING_BY_CODE;
	if (copies.has_doubt)
		return COPYING_UNKNOWN;
	return copies.deleted && !copies.defaulted ? COPYING_BY_CODE : COPYING_PLAIN;
}

enum copying copying_of_class(struct type type)
{
	struct type_info info;
	struct die class = type_die(type_resolve_defined(type, &info));
	if (info.is_plain)
		return COPYING_PLAIN;
	if (!class.unit || info.is_declaration)
		return COPYING_UNKNOWN;
	if (die_number(&class, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference)
		return COPYING_BY_CODE;
	if (!unit_is_cxx(class.unit) || !class.unit->producer || !unit_is_from_gcc(class.unit) ||
	    die_number(&class, DW_AT_alignment, 0) > sizeof(uint64_t))
		return COPYING_UNKNOWN;
	return judge_methods(&class, info.name ? info.name : "");
}
