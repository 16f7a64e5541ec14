#include "probe/variables/contents_languages.h"

#include "dwarf/read/die_type.h"

enum {
	MAX_WRAPPERS = 8,
	/* An attribute of Go's, and two of its values. */
	AT_GO_KIND = 0x2900,
	GO_KIND_SLICE = 23,
	GO_KIND_STRING = 24,
};

const expr *contents_number(const struct contents_search *search, const struct object *object, const char *ways)
{
	struct object member = *object;
	struct type_info info;
	if (!object_enter(&member, ways))
		return NULL;
	type_resolve(member.type, &info);
	return info.kind == TYPE_INTEGER || info.kind == TYPE_POINTER ? object_number(search->walker, &member, search->why) : NULL;
}

bool contents_set_data(const struct contents_search *search, enum contents_kind kind, const char *ways)
{
	struct object pointer = *search->object;
	struct type_info info;
	if (!object_enter(&pointer, ways))
		return false;
	type_resolve(pointer.type, &info);
	if (info.kind != TYPE_POINTER)
		return false;
	search->found->kind = kind;
	search->found->element = info.target;
	search->found->data = object_number(search->walker, &pointer, search->why);
	return true;
}

bool contents_set_counted(const struct contents_search *search, enum contents_kind kind, const char *ways, const char *length_ways)
{
	return contents_set_data(search, kind, ways) &&
	       (search->found->length = contents_number(search, search->object, length_ways));
}

bool contents_set_inner(const struct contents_search *search, enum contents_kind kind, const char *ways)
{
	search->found->kind = kind;
	search->found->inner = *search->object;
	return object_enter(&search->found->inner, ways);
}

static bool find_pointer(struct object *object, unsigned depth)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind != TYPE_STRUCT || depth == MAX_WRAPPERS)
		return info.kind == TYPE_POINTER;
	g_autoptr(GArray) members = type_members(object->type);
	for (guint i = 0; i < MIN(members->len, MAX_WRAPPERS); i++) {
		struct object inner = *object;
		object_enter_member(&inner, &g_array_index(members, struct type_member, i));
		if (find_pointer(&inner, depth + 1)) {
			*object = inner;
			return true;
		}
	}
	return false;
}

bool contents_find_pointer(struct object *object)
{
	return find_pointer(object, 0);
}

static bool contents_of_go(const struct contents_search *search, struct type type)
{
	struct die entry = type_die(type);
	uint64_t kind = die_number(&entry, AT_GO_KIND, 0);
	if (kind == GO_KIND_STRING)
		return contents_set_counted(search, CONTENTS_TEXT, "str", "len");
	return kind == GO_KIND_SLICE && contents_set_counted(search, CONTENTS_LIST, "array", "len");
}

bool contents_find(const struct walker *walker, const struct object *object, struct contents *found, failure *why)
{
	struct type_info info;
	struct type type = type_resolve(object->type, &info);
	found->kind = CONTENTS_NONE;
	if (info.kind == TYPE_REFERENCE) {
		*found = (struct contents){ CONTENTS_REFERENCE, .inner = *object };
		return true;
	}
	unsigned language = info.name && (info.kind == TYPE_STRUCT || info.kind == TYPE_POINTER) ? type_language(type) : 0;
	if (language != DW_LANG_Go && language != DW_LANG_Rust && language != DW_LANG_C_plus_plus)
		return false;
	*found = (struct contents){ 0 };
	g_auto(failure) lack = { 0 };
	struct contents_search search = { walker, object, info.name, found, &lack };
	bool is_known = language == DW_LANG_Go	   ? contents_of_go(&search, type)
			: language == DW_LANG_Rust ? contents_of_rust(&search)
						   : contents_of_cxx(&search);
	if (!is_known)
		found->kind = CONTENTS_NONE;
	else if (lack.code)
		failure_move(why, &lack);
	return is_known;
}

bool contents_enter(const struct walker *walker, const struct contents *held, struct object *object, failure *why)
{
	*object = held->inner;
	if (held->kind == CONTENTS_OPTIONAL)
		object_add_guard(object, held->is_present);
	if (held->kind >= CONTENTS_OPTIONAL)
		return true;
	if (!object_follow(walker, object, why))
		return false;
	return !held->way || object_enter(object, held->way) ||
	       failure_set(why, FAILURE_TYPE, "goes through a smart pointer whose layout kp does not know");
}

bool contents_unwrap(const struct walker *walker, struct object *object, struct contents *held, failure *why)
{
	for (unsigned i = 0; contents_find(walker, object, held, why) && i < MAX_WRAPPERS; i++) {
		if (held->kind != CONTENTS_REFERENCE && held->kind != CONTENTS_WRAPPED)
			break;
		if (!contents_enter(walker, held, object, why))
			return false;
	}
	return true;
}

void contents_bound_text(const struct contents *held, struct object *object)
{
	struct type_info element;
	if ((held->kind != CONTENTS_TEXT && held->kind != CONTENTS_LIST) || !held->length)
		return;
	type_resolve(held->element, &element);
	if (element.size != 1)
		return;
	object->text_start = held->data;
	object->text_length = held->length;
	object->text_has_nul = held->has_nul;
}

void contents_note_text(const struct walker *walker, struct object *object)
{
	struct contents held;
	g_auto(failure) unused = { 0 };
	if (contents_find(walker, object, &held, &unused))
		contents_bound_text(&held, object);
}
