#include "probe/variables/access.h"

#include "base/similar.h"
#include "base/text.h"
#include "dwarf/read/die_type.h"
#include "probe/variables/contents.h"
#include "probe/variables/global.h"
#include "probe/variables/member_macros.h"
#include "probe/variables/variants.h"

enum {
	MEMBERS_SHOWN_MOST = 12
};

static bool dots_follow_pointers(const struct site *site)
{
	unsigned language = site->function.unit ? site->function.unit->language : 0;
	return language == DW_LANG_Rust || language == DW_LANG_Go;
}

/* A macro of the source may stand for a member of a member. */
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

/* The way to the object plays no part, so its pointer may be gone. */
static bool step_to_static(const struct walker *walker, struct object *object,
			   const struct type_member *member, failure *why)
{
	struct die declaration = type_die(member->entry);
	*object = (struct object){ 0 };
	return global_object(walker, NULL, &declaration, object, why) == GLOBAL_FOUND && !why->code;
}

static bool has_member(struct type type, const char *name)
{
	return type_has_member(type, name) == MEMBER_PRESENT;
}

/*
 * Passes through references, and where the language does so through smart pointers and wrappers.
 * *@is_used_up says that one of them has been what the arrow stands for.
 */
static bool reach_owner(const struct walker *walker, struct object *object, const char *name,
			bool is_arrow, bool *is_used_up, failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	*is_used_up = info.kind == TYPE_REFERENCE;
	if (*is_used_up && !object_follow(walker, object, why))
		return false;
	bool is_rust = type_language(object->type) == DW_LANG_Rust;
	for (unsigned i = 0; i < (is_rust ? TYPE_DEPTH_MOST : (unsigned)is_arrow); i++) {
		struct contents held;
		g_auto(failure) unused = { 0 };
		if (((is_rust || *is_used_up) && has_member(object->type, name)) ||
		    !contents_find(walker, object, &held, &unused) || !contents_lead_on(&held))
			break;
		if (!contents_enter(walker, &held, object, why))
			return false;
		*is_used_up = true;
	}
	return true;
}

bool access_record(const struct walker *walker, struct object *object, bool is_arrow)
{
	g_auto(failure) unused = { 0 };
	struct type_info info;
	bool is_used_up;
	if (!reach_owner(walker, object, "", is_arrow, &is_used_up, &unused))
		return false;
	type_resolve(object->type, &info);
	if (info.kind == TYPE_POINTER && (is_arrow || dots_follow_pointers(walker->site)))
		object->type = info.target;
	else if (is_arrow && !is_used_up)
		return false;
	object->type = type_resolve_defined(object->type, &info);
	return is_record(&info);
}

static bool check_operator(const struct walker *walker, const struct object *object,
			   const char *name, bool is_arrow, bool is_used_up, const char *path,
			   failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind == TYPE_POINTER && !is_arrow && !dots_follow_pointers(walker->site)) {
		object_refuse_type(object, path, "a pointer", why);
		return failure_hint(why, "Write %s->%s.", path, name);
	}
	if (is_record(&info) && is_arrow && !is_used_up) {
		object_refuse_type(object, path, "no pointer", why);
		return failure_hint(why, "Write %s.%s.", path, name);
	}
	return true;
}

static bool check_record(const struct object *object, const struct type_info *record,
			 const char *path, failure *why)
{
	if (record->is_declaration)
		return object_refuse_type(
			object, path, "not defined in the debug info, or defined in several ways",
			why);
	if (is_record(record))
		return true;
	object_refuse_type(object, path, "no struct or pointer to one", why);
	return record->kind == TYPE_VOID &&
	       failure_hint(why, "Say what it points to with a cast: ((struct NAME *)%s)->MEMBER",
			    path);
}

/* For a name that is no member of the struct as the debug info has it. */
static bool step_to_alias(const struct walker *walker, struct object *object, const char *name,
			  failure *why)
{
	g_autofree char *way = member_macro_expand(object->type, name);
	if (way && object_enter(object, way))
		return true;
	return variants_enter_named(walker, object, name, why) ||
	       (!why->code && refuse_member(object->type, name, why));
}

bool access_member(const struct walker *walker, struct object *object, const char *name,
		   bool is_arrow, const char *path, failure *why)
{
	/* Rust's `pair.0`. */
	g_autofree char *own = g_strconcat(g_ascii_isdigit(*name) ? "__" : "", name, NULL);
	bool is_used_up;
	if (!reach_owner(walker, object, own, is_arrow, &is_used_up, why) ||
	    !check_operator(walker, object, name, is_arrow, is_used_up, path, why))
		return false;
	struct type_info info, record;
	type_resolve(object->type, &info);
	bool is_indirect = info.kind == TYPE_POINTER || (info.kind == TYPE_ARRAY && is_arrow);
	struct type type = type_resolve_defined(is_indirect ? info.target : object->type, &record);
	if (!check_record(object, &record, path, why))
		return false;
	struct type_member member;
	bool is_member = type_find_member(type, own, &member);
	if (is_member && member.is_static)
		return step_to_static(walker, object, &member, why);
	if (is_member && member.offset_unknown)
		return refuse_virtual(why);
	/* That there is no such member says more than that the pointer is gone. */
	g_auto(failure) lost = { 0 };
	if (info.kind == TYPE_POINTER && !object_follow(walker, object, &lost))
		location_set(&object->location, piece_absent(ABSENCE_OPTIMIZED_OUT));
	object->type = type;
	object->length = NULL;
	contents_note_text(walker, object);
	if (is_member)
		object_enter_member(object, &member);
	else if (!step_to_alias(walker, object, name, why))
		return false;
	return !lost.code || failure_move(why, &lost);
}

bool access_pointee(const struct walker *walker, struct object *object, const char *path,
		    failure *why)
{
	struct type_info info, pointee;
	struct contents held;
	g_auto(failure) unused = { 0 };
	type_resolve(object->type, &info);
	if (info.kind == TYPE_REFERENCE && !object_follow(walker, object, why))
		return false;
	bool was_reference = info.kind == TYPE_REFERENCE;
	type_resolve(object->type, &info);
	type_resolve(info.target, &pointee);
	if (info.kind == TYPE_ARRAY) {
		object->type = info.target;
		object->length = NULL;
		return true;
	}
	if (info.kind == TYPE_POINTER && pointee.kind != TYPE_VOID && pointee.kind != TYPE_FUNCTION)
		return object_follow(walker, object, why);
	if (contents_find(walker, object, &held, &unused) && contents_lead_on(&held))
		return contents_enter(walker, &held, object, why);
	if (was_reference && info.kind != TYPE_POINTER)
		return true;
	object_refuse_type(object, path,
			   info.kind == TYPE_POINTER ? "no pointer to data" : "no pointer", why);
	return info.kind == TYPE_POINTER && pointee.kind == TYPE_VOID &&
	       failure_hint(why, "Say what it points to with a cast: *(struct NAME *)%s", path);
}
