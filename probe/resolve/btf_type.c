#include "probe/resolve/btf_type.h"

#include <string.h>

const char *btf_name_at(const struct btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf, offset);
	return name && *name ? name : NULL;
}

static const struct btf_type *record_of(struct type type)
{
	return btf__type_by_id(type.owner, (uint32_t)type.id);
}

static enum type_kind kind_of(const struct btf_type *record)
{
	static const enum type_kind kinds[] = {
		[BTF_KIND_INT] = TYPE_INTEGER,	       [BTF_KIND_PTR] = TYPE_POINTER,
		[BTF_KIND_ARRAY] = TYPE_ARRAY,	       [BTF_KIND_STRUCT] = TYPE_STRUCT,
		[BTF_KIND_UNION] = TYPE_UNION,	       [BTF_KIND_ENUM] = TYPE_ENUM,
		[BTF_KIND_ENUM64] = TYPE_ENUM,	       [BTF_KIND_TYPEDEF] = TYPE_TYPEDEF,
		[BTF_KIND_VOLATILE] = TYPE_QUALIFIER,  [BTF_KIND_CONST] = TYPE_QUALIFIER,
		[BTF_KIND_RESTRICT] = TYPE_QUALIFIER,  [BTF_KIND_TYPE_TAG] = TYPE_QUALIFIER,
		[BTF_KIND_FUNC_PROTO] = TYPE_FUNCTION, [BTF_KIND_FLOAT] = TYPE_FLOAT,
	};
	if (btf_is_fwd(record))
		return btf_kflag(record) ? TYPE_UNION : TYPE_STRUCT;
	unsigned kind = btf_kind(record);
	return kind < G_N_ELEMENTS(kinds) && kinds[kind] ? kinds[kind] : TYPE_UNKNOWN;
}

static const char *qualifier_name(const struct btf_type *record)
{
	if (btf_is_const(record))
		return "const";
	if (btf_is_volatile(record))
		return "volatile";
	return btf_is_restrict(record) ? "restrict" : NULL;
}

static enum pointer_base base_of(const struct btf *btf, const struct btf_type *record)
{
	for (unsigned depth = 0; depth < TYPE_DEPTH_MOST; depth++) {
		record = btf__type_by_id(btf, record->type);
		if (!record || !btf_is_type_tag(record))
			break;
		if (!g_strcmp0(btf_name_at(btf, record->name_off), "percpu"))
			return POINTER_PER_CPU;
	}
	return POINTER_PLAIN;
}

static void describe(struct type type, struct type_info *info)
{
	struct btf *btf = type.owner;
	const struct btf_type *record = record_of(type);
	info->kind = record ? kind_of(record) : TYPE_UNKNOWN;
	if (info->kind == TYPE_UNKNOWN)
		return;

	info->name = info->kind == TYPE_QUALIFIER ? qualifier_name(record)
						  : btf_name_at(btf, record->name_off);
	info->is_plain = true;
	info->is_declaration = btf_is_fwd(record);
	if (info->kind == TYPE_ARRAY) {
		info->count = btf_array(record)->nelems;
		info->target = btf_type_of(btf, btf_array(record)->type);
	} else if (info->kind == TYPE_POINTER) {
		info->size = btf__pointer_size(btf);
		info->base = base_of(btf, record);
		info->target = btf_type_of(btf, record->type);
	} else if (info->kind == TYPE_TYPEDEF || info->kind == TYPE_QUALIFIER) {
		info->target = btf_type_of(btf, record->type);
	} else if (info->kind != TYPE_FUNCTION && !info->is_declaration) {
		info->size = record->size;
	}

	if (info->kind == TYPE_ENUM)
		info->is_signed = btf_kflag(record);
	if (info->kind == TYPE_INTEGER) {
		info->is_signed = btf_int_encoding(record) & BTF_INT_SIGNED;
		/* pahole never sets BTF_INT_CHAR. */
		info->is_character = info->size == 1 && info->name && strstr(info->name, "char");
	}
}

/* In a struct without the kind flag, a bitfield is a member of a narrow integer type. */
static void narrow_to_integer(struct btf *btf, uint32_t id, struct type_member *member)
{
	int resolved = btf__resolve_type(btf, id);
	const struct btf_type *record = resolved > 0 ? btf__type_by_id(btf, resolved) : NULL;
	if (record && btf_is_int(record) && btf_int_bits(record) != record->size * 8) {
		member->bit_offset += btf_int_offset(record);
		member->bit_size = btf_int_bits(record);
	}
}

static void list_members(struct type type, GArray *members)
{
	const struct btf_type *record = record_of(type);
	for (uint32_t i = 0; btf_is_composite(record) && i < btf_vlen(record); i++) {
		const struct btf_member *field = btf_members(record) + i;
		struct type_member member = {
			.name = btf_name_at(type.owner, field->name_off),
			.type = btf_type_of(type.owner, field->type),
			.bit_offset = btf_member_bit_offset(record, i),
			.bit_size = btf_member_bitfield_size(record, i),
		};
		if (!btf_kflag(record))
			narrow_to_integer(type.owner, field->type, &member);
		g_array_append_val(members, member);
	}
}

static void list_enumerators(struct type type, GArray *enumerators)
{
	const struct btf_type *record = record_of(type);
	for (uint32_t i = 0; i < btf_vlen(record); i++) {
		struct type_enumerator enumerator;
		if (btf_is_enum64(record)) {
			const struct btf_enum64 *wide = btf_enum64(record) + i;
			enumerator.name = btf_name_at(type.owner, wide->name_off);
			enumerator.value = (int64_t)btf_enum64_value(wide);
		} else {
			const struct btf_enum *narrow = btf_enum(record) + i;
			enumerator.name = btf_name_at(type.owner, narrow->name_off);
			enumerator.value =
				btf_kflag(record) ? narrow->val : (int64_t)(uint32_t)narrow->val;
		}
		if (enumerator.name)
			g_array_append_val(enumerators, enumerator);
	}
}

static bool find_definition(struct type declared, struct type *defined)
{
	struct btf *btf = declared.owner;
	const struct btf_type *declaration = record_of(declared);
	const char *name = btf_name_at(btf, declaration->name_off);
	unsigned kind = btf_kflag(declaration) ? BTF_KIND_UNION : BTF_KIND_STRUCT;
	unsigned found = 0;
	for (uint32_t id = 1, count = btf__type_cnt(btf); name && id < count; id++) {
		const struct btf_type *record = btf__type_by_id(btf, id);
		if (btf_kind(record) == kind &&
		    !g_strcmp0(btf_name_at(btf, record->name_off), name)) {
			*defined = btf_type_of(btf, id);
			found++;
		}
	}
	return found == 1;
}

struct type btf_type_of(struct btf *btf, uint32_t id)
{
	static const struct type_source source = { describe, list_members, list_enumerators,
						   find_definition };
	return id ? (struct type){ &source, btf, id } : (struct type){ 0 };
}
