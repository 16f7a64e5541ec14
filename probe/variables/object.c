#include "probe/variables/object.h"

#include <inttypes.h>

#include "base/similar.h"
#include "base/text.h"
#include "dwarf/location/locate.h"
#include "dwarf/read/die_type.h"
#include "probe/variables/global.h"
#include "probe/variables/per_cpu.h"

enum {
	MEMBERS_SHOWN_MOST = 12
};

struct piece object_piece(const struct object *object, uint64_t bits)
{
	return location_select(&object->location, object->bit_offset, bits);
}

static bool follow_implicit(const struct walker *walker, struct object *object,
			    const struct piece *pointer)
{
	uint64_t offset = pointer->pointee.offset;
	pointee_locate(walker->target->debug, walker->site, pointer, &object->location);
	object->bit_offset = offset * 8;
	return true;
}

/* Makes @object the memory that its value, taken as an address, points to. */
static bool follow_address(const struct walker *walker, struct object *object, failure *why)
{
	const struct arch *arch = walker->target->arch;
	unsigned bits = arch->address_size * 8;
	struct piece piece = object_piece(object, bits);
	if (piece.kind == PIECE_POINTER)
		return follow_implicit(walker, object, &piece);
	if (piece.absence == ABSENCE_SPLIT)
		piece = location_join(&object->location, object->bit_offset, bits);
	if (piece.kind == PIECE_ABSENT)
		return failure_set_absence(why, piece.absence, arch);
	if (object->bit_size || (piece.kind == PIECE_MEMORY && piece.bit_skip))
		return failure_set_absence(why, ABSENCE_COMPUTED, arch);
	piece.value =
		piece.kind == PIECE_MEMORY
			? expr_load(piece.value, arch->address_size, SPACE_DEFAULT)
			: expr_binary(EXPR_SHIFT_RIGHT, piece.value, expr_constant(piece.bit_skip));
	if (piece.value->size > MAX_EXPR_NODES)
		return failure_set_absence(why, ABSENCE_TOO_DEEP, arch);
	if (piece.value == expr_constant(0))
		return failure_set(why, FAILURE_NULL,
				   "goes through a pointer that is always NULL here");
	location_set(&object->location, piece_of(PIECE_MEMORY, piece.value));
	object->bit_offset = 0;
	return true;
}

static bool add_index(struct object *object, int64_t index, failure *why)
{
	enum {
		OFFSET_MOST = G_MAXINT32
	};
	struct type_info element;
	type_resolve_defined(object->type, &element);
	if (!element.size)
		return failure_set(why, FAILURE_TYPE, "has elements of unknown size");
	if (element.size > OFFSET_MOST || index > OFFSET_MOST / (int64_t)element.size ||
	    index < -OFFSET_MOST / (int64_t)element.size)
		return failure_set(why, FAILURE_LIMIT,
				   "has an index that reaches further than a fetch can");
	object->bit_offset += (uint64_t)index * element.size * 8;
	return true;
}

bool object_follow(const struct walker *walker, struct object *object, int64_t index, failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.base == POINTER_PER_CPU ||
	    per_cpu_is_declared(walker->target, &object->declaration))
		return failure_set(
			why, FAILURE_PER_CPU,
			"goes through a per-CPU pointer, and probes cannot find a CPU's copy");
	if (info.base == POINTER_SEGMENT)
		return failure_set(
			why, FAILURE_TYPE,
			"goes through a pointer into a segment, whose start a probe cannot read");
	if (!follow_address(walker, object, why))
		return false;
	object->type = info.target;
	object->declaration.unit = NULL;
	return !index || add_index(object, index, why);
}

static bool refuse_type(const struct object *object, const char *path, const char *wanted,
			failure *why)
{
	g_autofree char *name = type_name(object->type);
	return failure_set(why, FAILURE_TYPE, "cannot be followed: '%s' has type %s, which is %s",
			   path, name, wanted);
}

static bool dots_follow_pointers(const struct site *site)
{
	unsigned language = site->function.unit ? site->function.unit->language : 0;
	return language == DW_LANG_Rust || language == DW_LANG_Go;
}

static bool enter_member(struct object *object, const char *name)
{
	struct type_member member;
	if (!type_find_member(object->type, name, &member) || member.offset_unknown ||
	    member.is_static)
		return false;
	object->type = member.type;
	object->bit_offset += member.bit_offset;
	return true;
}

/* Makes a slice or a string of Go or Rust the pointer to its elements. */
static void enter_slice(struct object *object)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind != TYPE_STRUCT || !info.name)
		return;
	if (g_str_has_prefix(info.name, "[]"))
		enter_member(object, "array");
	else if (g_str_equal(info.name, "string"))
		enter_member(object, "str");
	else if (*info.name == '&')
		enter_member(object, "data_ptr");
}

bool object_find_text(const struct walker *walker, struct object *object, failure *why)
{
	struct type_info outer;
	struct type_info info;
	type_resolve(object->type, &outer);
	bool is_indirect = outer.kind == TYPE_POINTER || outer.kind == TYPE_REFERENCE;
	struct type type = type_resolve(is_indirect ? outer.target : object->type, &info);
	if (info.kind != TYPE_STRUCT || !info.name)
		return true;
	if (dots_follow_pointers(walker->site) &&
	    (g_str_equal(info.name, "string") || g_str_equal(info.name, "&str") ||
	     g_str_equal(info.name, "String"))) {
		failure_set(why, FAILURE_TYPE,
			    "does not end in a NUL, which is all that ends a probe's string");
		return failure_hint(
			why, "Record its length, and some of its bytes with a cast such as %s.",
			*info.name == 's' ? "NAME.str:u8[16]" : "NAME.data_ptr:u8[16]");
	}
	if (!g_str_has_prefix(info.name, "basic_string<char,"))
		return true;
	if (is_indirect && !object_follow(walker, object, 0, why))
		return false;
	object->type = type;
	return (enter_member(object, "_M_dataplus") && enter_member(object, "_M_p")) ||
	       failure_set(
		       why, FAILURE_TYPE,
		       "is a std::string whose layout the debug info does not give as libstdc++'s");
}

static bool step_to_element(const struct walker *walker, struct object *object, int64_t index,
			    const char *path, failure *why)
{
	struct type_info info;
	struct type_info element;
	if (dots_follow_pointers(walker->site))
		enter_slice(object);
	type_resolve(object->type, &info);
	if (info.kind != TYPE_POINTER && info.kind != TYPE_ARRAY)
		return refuse_type(object, path, "no array or pointer", why);
	type_resolve(info.target, &element);
	if (element.kind == TYPE_VOID || element.kind == TYPE_FUNCTION) {
		refuse_type(object, path, "no pointer to data of a known size", why);
		return failure_hint(why, "Read it with a cast, such as %s:u8[8] or %s:string.",
				    path, path);
	}
	if (info.kind == TYPE_POINTER && element.kind == TYPE_ARRAY && index &&
	    dots_follow_pointers(walker->site)) {
		refuse_type(object, path, "a pointer to one array", why);
		return failure_hint(why, "Write %s[0][%" PRId64 "].", path, index);
	}
	if (info.kind == TYPE_POINTER)
		return object_follow(walker, object, index, why);
	/* An array of one or none may be the open end of a struct. */
	if (index < 0 || (info.count > 1 && (uint64_t)index >= info.count))
		return failure_set(why, FAILURE_TYPE,
				   "is out of bounds: '%s' has %" PRIu64 " elements", path,
				   info.count);
	object->type = info.target;
	return !index || add_index(object, index, why);
}

/* Macros often stand for a member of a member, as sk_state does for __sk_common.skc_state. */
static const char *find_inner(const GArray *members, struct similar *similar)
{
	const char *outer = NULL;
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		g_autoptr(GArray) inner = type_named_members(member->type);
		for (guint k = 0; k < inner->len; k++) {
			const char *name = g_array_index(inner, struct type_member, k).name;
			if (g_str_equal(name, similar->typed)) {
				similar->names[0] = name;
				return member->name;
			}
			const char *best = similar->count ? similar->names[0] : NULL;
			similar_offer(similar, name);
			if (similar->count && similar->names[0] != best)
				outer = member->name;
		}
	}
	return outer;
}

static bool refuse_virtual(failure *why)
{
	return failure_set(why, FAILURE_COMPUTED,
			   "is in a virtual base class, whose place a probe cannot compute");
}

static bool refuse_member(struct type type, const char *name, failure *why)
{
	g_autofree char *spelled = type_name(type);
	g_autoptr(GArray) members = type_named_members(type);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct similar similar = similar_start(name);
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		const char *other = member->name;
		if (g_str_equal(other, name) && member->offset_unknown)
			return refuse_virtual(why);
		if (g_str_equal(other, name))
			return failure_set(why, FAILURE_AMBIGUOUS,
					   "is ambiguous: %s inherits '%s' more than once", spelled,
					   name);
		similar_offer(&similar, other);
		g_ptr_array_add(names, (void *)other);
	}
	failure_set(why, FAILURE_MEMBER, "does not exist: %s has no member '%s'", spelled, name);
	g_autofree char *list = text_list(names, MEMBERS_SHOWN_MOST);
	const char *outer = find_inner(members, &similar);
	if (outer)
		return failure_hint(why, "Did you mean %s.%s?", outer, similar.names[0]);
	if (similar.count)
		return failure_hint(why, "Did you mean %s?", similar.names[0]);
	return names->len && failure_hint(why, "Its members are %s.", list);
}

static bool is_record(const struct type_info *info)
{
	return info->kind == TYPE_STRUCT || info->kind == TYPE_UNION;
}

/* For ->. Makes a shared_ptr or unique_ptr of libstdc++ the pointer that it holds. */
static void enter_smart_pointer(struct object *object)
{
	struct type_info info;
	type_resolve(object->type, &info);
	struct object inner = *object;
	if (info.kind != TYPE_STRUCT || !info.name)
		return;
	if (g_str_has_prefix(info.name, "shared_ptr<"))
		enter_member(object, "_M_ptr");
	if (!g_str_has_prefix(info.name, "unique_ptr<") || !enter_member(&inner, "_M_t") ||
	    !enter_member(&inner, "_M_t"))
		return;
	/* A tuple of the pointer and the deleter, in members of one name. The pointer is last. */
	g_autoptr(GArray) members = type_named_members(inner.type);
	if (!members->len)
		return;
	const struct type_member *last =
		&g_array_index(members, struct type_member, members->len - 1);
	type_resolve(last->type, &info);
	if (info.kind == TYPE_POINTER && g_str_equal(last->name, "_M_head_impl")) {
		object->type = last->type;
		object->bit_offset = inner.bit_offset + last->bit_offset;
	}
}

/* The way to the object plays no part, so its pointer may be gone. */
static bool step_to_static(const struct walker *walker, struct object *object,
			   const struct type_member *member, failure *why)
{
	struct die declaration = type_die(member->entry);
	*object = (struct object){ 0 };
	return global_object(walker, NULL, &declaration, object, why) == GLOBAL_FOUND && !why->code;
}

static bool step_to_member(const struct walker *walker, struct object *object,
			   const struct access_step *step, const char *path, bool was_reference,
			   failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind == TYPE_POINTER && step->kind == STEP_DOT &&
	    !dots_follow_pointers(walker->site)) {
		refuse_type(object, path, "a pointer", why);
		return failure_hint(why, "Write %s->%s.", path, step->member);
	}
	if (is_record(&info) && step->kind == STEP_ARROW && !was_reference) {
		refuse_type(object, path, "no pointer", why);
		return failure_hint(why, "Write %s.%s.", path, step->member);
	}
	bool is_indirect =
		info.kind == TYPE_POINTER || (info.kind == TYPE_ARRAY && step->kind == STEP_ARROW);
	struct type_info record;
	struct type type = type_resolve_defined(is_indirect ? info.target : object->type, &record);
	if (!is_record(&record))
		return refuse_type(object, path, "no struct or pointer to one", why);
	if (record.is_declaration)
		return refuse_type(object, path,
				   "not defined in the debug info, or defined in several ways",
				   why);
	struct type_member member;
	if (!type_find_member(type, step->member, &member))
		return refuse_member(type, step->member, why);
	if (member.is_static)
		return step_to_static(walker, object, &member, why);
	if (member.offset_unknown)
		return refuse_virtual(why);
	if (info.kind == TYPE_POINTER && !object_follow(walker, object, 0, why))
		return false;
	object->type = member.type;
	object->bit_offset += member.bit_offset;
	object->bit_size = member.bit_size;
	object->declaration = type_die(member.entry);
	return true;
}

bool object_step(const struct walker *walker, struct object *object, const struct access_step *step,
		 const char *path, failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind == TYPE_REFERENCE && !object_follow(walker, object, 0, why))
		return false;
	if (step->kind == STEP_INDEX)
		return step_to_element(walker, object, step->index, path, why);
	struct type_member own;
	if (step->kind == STEP_ARROW &&
	    !(info.kind == TYPE_REFERENCE && type_find_member(object->type, step->member, &own)))
		enter_smart_pointer(object);
	return step_to_member(walker, object, step, path, info.kind == TYPE_REFERENCE, why);
}
