#include "dwarf/read/die_type.h"

#include "dwarf/scope/type_search.h"

static const struct type_source dwarf_types;

/* An array with several dimensions is one entry; the upper half of the id says which is meant. */
static struct type type_at(const struct die *die, uint64_t dimension)
{
	return (struct type){ &dwarf_types, die->unit, dimension << 32 | die->offset };
}

static bool die_of(struct type type, struct die *die)
{
	struct attribute signature;
	if (!die_at(type.owner, (uint32_t)type.id, die))
		return false;
	return !die_own_attribute(die, DW_AT_signature, &signature) ||
	       attribute_reference(&signature, die);
}

struct type type_of_entry(const struct die *die)
{
	return type_at(die, 0);
}

struct die type_die(struct type type)
{
	struct die die;
	return type.source == &dwarf_types && die_of(type, &die) ? die : (struct die){ 0 };
}

struct type die_type(const struct die *die)
{
	struct attribute attribute;
	struct die target;
	if (!die_attribute(die, DW_AT_type, &attribute))
		return (struct type){ 0 };
	if (!attribute_reference(&attribute, &target))
		return (struct type){ &dwarf_types };
	return type_at(&target, 0);
}

bool variable_is_const(const struct die *variable)
{
	struct die type = *variable;
	for (unsigned depth = 0; depth < TYPE_DEPTH_MOST && die_reference(&type, DW_AT_type, &type);
	     depth++)
		if (die_tag(&type) != DW_TAG_typedef && die_tag(&type) != DW_TAG_array_type)
			return die_tag(&type) == DW_TAG_const_type;
	return false;
}

/* clang gives a static member its initializer as a constant, even if it may change. */
bool die_constant(const struct die *die, struct attribute *value)
{
	return die_attribute(die, DW_AT_const_value, value) &&
	       (!die_number(die, DW_AT_declaration, 0) || variable_is_const(die));
}

static bool constant_attribute(const struct die *die, unsigned name, uint64_t *number)
{
	struct attribute attribute;
	if (!die_attribute(die, name, &attribute) || !form_is_constant(attribute.value.form))
		return false;
	*number = attribute.value.number;
	return true;
}

static void describe_array(const struct die *die, uint64_t dimension, struct type_info *info)
{
	struct attribute vector;
	info->kind = TYPE_ARRAY;
	info->is_plain = !die_own_attribute(die, DW_AT_GNU_vector, &vector);
	uint64_t seen = 0;
	bool is_sized = true;
	struct die child;
	for (bool more = die_child(die, &child); more; more = die_next(&child)) {
		if (die_tag(&child) != DW_TAG_subrange_type)
			continue;
		uint64_t count = 0;
		if (!constant_attribute(&child, DW_AT_count, &count) &&
		    constant_attribute(&child, DW_AT_upper_bound, &count))
			count++;
		if (seen == dimension)
			info->count = count;
		is_sized &= seen++ <= dimension || count;
	}
	if (seen > dimension + 1)
		info->target =
			is_sized ? type_at(die, dimension + 1) : (struct type){ &dwarf_types };
}

static void describe_base(const struct die *die, struct type_info *info)
{
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);
	info->kind = TYPE_INTEGER;
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_imaginary_float || encoding == DW_ATE_decimal_float)
		info->kind = TYPE_FLOAT;
	if (encoding == DW_ATE_complex_float || die_number(die, DW_AT_endianity, 0) == DW_END_big)
		info->kind = TYPE_UNKNOWN;
	info->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	info->is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
	info->is_boolean = encoding == DW_ATE_boolean;
}

static bool enum_is_signed(const struct die *die)
{
	struct die base = *die;
	for (unsigned depth = 0; depth < TYPE_DEPTH_MOST; depth++) {
		uint64_t encoding = die_number(&base, DW_AT_encoding, 0);
		if (encoding)
			return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		if (!die_reference(&base, DW_AT_type, &base))
			break;
	}
	return false;
}

/* C++ passes a class by reference if it has its own copying or destructor, which needs a method. */
static bool is_passed_as_in_c(const struct die *die)
{
	uint64_t convention = die_number(die, DW_AT_calling_convention, 0);
	if (die_number(die, DW_AT_alignment, 0) > 8)
		return false;
	if (convention || !unit_is_cxx(die->unit))
		return convention != DW_CC_pass_by_reference;
	struct die child;
	for (bool more = die_child(die, &child); more; more = die_next(&child))
		if (die_tag(&child) == DW_TAG_subprogram)
			return false;
	return true;
}

/* Clang keeps the kernel's __percpu as an annotation. */
static enum pointer_base base_of(const struct die *pointer)
{
	enum {
		TAG_LLVM_ANNOTATION = 0x6000
	};
	struct die child;
	struct attribute text;
	for (bool more = die_child(pointer, &child); more; more = die_next(&child))
		if (die_tag(&child) == TAG_LLVM_ANNOTATION &&
		    die_own_attribute(&child, DW_AT_const_value, &text) &&
		    !g_strcmp0(attribute_string(&text), "percpu"))
			return POINTER_PER_CPU;
	return die_number(pointer, DW_AT_address_class, 0) ? POINTER_SEGMENT : POINTER_PLAIN;
}

static void read_type(struct type type, struct type_info *info)
{
	static const char *const qualifiers[] = {
		[DW_TAG_const_type] = "const",	       [DW_TAG_volatile_type] = "volatile",
		[DW_TAG_restrict_type] = "restrict",   [DW_TAG_atomic_type] = "_Atomic",
		[DW_TAG_immutable_type] = "immutable",
	};
	struct die die;
	info->kind = TYPE_UNKNOWN;
	if (!die_of(type, &die))
		return;
	unsigned tag = die_tag(&die);
	info->name = die_name(&die);
	info->target = die_type(&die);
	constant_attribute(&die, DW_AT_byte_size, &info->size);
	switch (tag) {
	case DW_TAG_base_type:
		describe_base(&die, info);
		break;
	case DW_TAG_enumeration_type:
		info->kind = TYPE_ENUM;
		info->is_signed = enum_is_signed(&die);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		info->kind = tag == DW_TAG_pointer_type ? TYPE_POINTER : TYPE_REFERENCE;
		info->size = die.unit->encoding.address_size;
		info->base = base_of(&die);
		break;
	case DW_TAG_array_type:
		describe_array(&die, type.id >> 32, info);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		info->kind = tag == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
		info->is_declaration = die.abbrev->flags & ABBREV_DECLARATION;
		info->is_plain = !info->is_declaration && is_passed_as_in_c(&die);
		break;
	case DW_TAG_subroutine_type:
		info->kind = TYPE_FUNCTION;
		break;
	case DW_TAG_typedef:
		info->kind = TYPE_TYPEDEF;
		break;
	case DW_TAG_unspecified_type:
		info->kind = g_strcmp0(info->name, "void") ? TYPE_UNKNOWN : TYPE_VOID;
		break;
	default:
		if (tag < G_N_ELEMENTS(qualifiers) && qualifiers[tag]) {
			info->kind = TYPE_QUALIFIER;
			info->name = qualifiers[tag];
		}
	}
}

/* A struct's members go through the same few typedefs again and again. */
static void describe(struct type type, struct type_info *info)
{
	struct unit *unit = type.owner;
	const struct type_info *known =
		unit && unit->types ? g_hash_table_lookup(unit->types, GSIZE_TO_POINTER(type.id))
				    : NULL;
	if (known) {
		*info = *known;
		return;
	}
	read_type(type, info);
	if (!unit)
		return;
	if (!unit->types)
		unit->types = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(unit->types, GSIZE_TO_POINTER(type.id), g_memdup2(info, sizeof(*info)));
}

static void place_member(const struct die *die, struct type_member *member)
{
	struct attribute attribute;
	uint64_t number = 0;
	if (constant_attribute(die, DW_AT_bit_size, &number))
		member->bit_size = (unsigned)MIN(number, UINT16_MAX);
	if (constant_attribute(die, DW_AT_data_bit_offset, &member->bit_offset))
		return;
	if (constant_attribute(die, DW_AT_data_member_location, &number)) {
		member->bit_offset = number * 8;
	} else if (die_own_attribute(die, DW_AT_data_member_location, &attribute)) {
		struct reader reader = reader_start(attribute.value.block, 0);
		member->offset_unknown = reader_u8(&reader) != DW_OP_plus_uconst;
		member->bit_offset = reader_uleb(&reader) * 8;
		member->offset_unknown |= reader_left(&reader) || reader.failed;
	}
	/* Before DWARF 5 a bitfield was counted from the top of its storage unit. */
	if (constant_attribute(die, DW_AT_bit_offset, &number)) {
		struct type_info storage;
		type_resolve(member->type, &storage);
		constant_attribute(die, DW_AT_byte_size, &storage.size);
		member->bit_offset += storage.size * 8 - number - member->bit_size;
	}
}

/* In C++, the names of a plain enum belong to the class that it is declared in. */
static void add_enumerators_as_members(const struct die *enumeration, GArray *found)
{
	struct type type = type_at(enumeration, 0);
	struct die die;
	if (!die_of(type, &die) || !die_is_plain_enum(&die))
		return;
	for (bool more = die_child(&die, &die); more; more = die_next(&die)) {
		struct type_member member = { die_name(&die), type, .is_static = true,
					      .entry = type_at(&die, 0) };
		if (member.name)
			g_array_append_val(found, member);
	}
}

static void add_import(const struct die *import, GArray *found)
{
	struct die meant;
	if (!die_reference(import, DW_AT_import, &meant) || die_tag(&meant) != DW_TAG_member ||
	    !die_name(&meant))
		return;
	struct type_member member = { die_name(&meant), .is_static = true, .is_import = true,
				      .entry = type_at(&meant, 0) };
	g_array_append_val(found, member);
}

static void members(struct type type, GArray *found)
{
	struct die die;
	for (bool more = die_of(type, &die) && die_child(&die, &die); more; more = die_next(&die)) {
		unsigned tag = die_tag(&die);
		if (tag == DW_TAG_enumeration_type && unit_is_cxx(die.unit))
			add_enumerators_as_members(&die, found);
		if (tag == DW_TAG_imported_declaration)
			add_import(&die, found);
		if (tag != DW_TAG_inheritance && tag != DW_TAG_member && tag != DW_TAG_variable)
			continue;
		struct type_member member = { tag == DW_TAG_inheritance ? NULL : die_name(&die),
					      die_type(&die),
					      .is_static = tag == DW_TAG_variable ||
							   die.abbrev->flags & ABBREV_DECLARATION,
					      .entry = type_at(&die, 0) };
		place_member(&die, &member);
		if (member.name || !member.is_static)
			g_array_append_val(found, member);
	}
}

static void enumerators(struct type type, GArray *found)
{
	struct die die;
	for (bool more = die_of(type, &die) && die_child(&die, &die); more; more = die_next(&die)) {
		struct type_enumerator one = { die_name(&die),
					       (int64_t)die_number(&die, DW_AT_const_value, 0) };
		if (die_tag(&die) == DW_TAG_enumerator && one.name)
			g_array_append_val(found, one);
	}
}

static bool define(struct type declared, struct type *defined)
{
	struct die declaration;
	struct die definition;
	if (!die_of(declared, &declaration) || !die_find_definition(&declaration, &definition))
		return false;
	*defined = type_at(&definition, 0);
	return true;
}

static bool find_child(const struct die *parent, unsigned tag, struct die *child)
{
	for (bool more = die_child(parent, child); more; more = die_next(child))
		if (die_tag(child) == tag)
			return true;
	return false;
}

static struct type_member member_of_entry(const struct die *die)
{
	struct type_member member = { die_name(die), die_type(die), .entry = type_at(die, 0) };
	place_member(die, &member);
	return member;
}

/* A tag of 128 bits has its values in blocks. Their low words differ unless there are 2^64. */
static bool read_tag(const struct die *variant, uint64_t *tag)
{
	struct attribute attribute;
	if (!die_own_attribute(variant, DW_AT_discr_value, &attribute))
		return false;
	struct reader block = reader_start(attribute.value.block, 0);
	*tag = form_is_constant(attribute.value.form) ? attribute.value.number
						      : reader_uint(&block, sizeof(*tag));
	return true;
}

static void variants(struct type type, struct type_member *tag, GArray *found)
{
	struct die whole, die, member;
	if (!die_of(type, &whole) || !find_child(&whole, DW_TAG_variant_part, &die))
		return;
	if (die_reference(&die, DW_AT_discr, &member))
		*tag = member_of_entry(&member);
	for (bool more = die_child(&die, &die); more; more = die_next(&die)) {
		if (die_tag(&die) != DW_TAG_variant || !find_child(&die, DW_TAG_member, &member))
			continue;
		struct type_variant variant = { member_of_entry(&member) };
		variant.is_default = !read_tag(&die, &variant.tag);
		g_array_append_val(found, variant);
	}
}

static bool first_argument(struct type type, struct type *argument)
{
	struct die whole, parameter;
	if (!die_of(type, &whole) ||
	    !find_child(&whole, DW_TAG_template_type_parameter, &parameter))
		return false;
	*argument = die_type(&parameter);
	return true;
}

static const struct type_source dwarf_types = { describe, members,  enumerators,
						define,	  variants, first_argument };
