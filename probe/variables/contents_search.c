#include "probe/variables/contents_search.h"

enum {
	MAX_WRAPPERS = 8
};

const expr *contents_number(const struct contents_search *search, const struct object *object,
			    const char *ways)
{
	struct object member = *object;
	struct type_info info;
	if (!object_enter(&member, ways))
		return NULL;
	type_resolve(member.type, &info);
	return info.kind == TYPE_INTEGER || info.kind == TYPE_POINTER
		       ? object_number(search->walker, &member, search->why)
		       : NULL;
}

bool contents_set_data(const struct contents_search *search, enum contents_kind kind,
		       const char *ways)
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

bool contents_set_counted(const struct contents_search *search, enum contents_kind kind,
			  const char *ways, const char *length_ways)
{
	return contents_set_data(search, kind, ways) &&
	       (search->found->length = contents_number(search, search->object, length_ways));
}

bool contents_set_inner(const struct contents_search *search, enum contents_kind kind,
			const char *ways)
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
