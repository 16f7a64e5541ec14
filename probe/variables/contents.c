#include "probe/variables/contents.h"

#include "dwarf/read/die_type.h"
#include "probe/variables/contents_cxx.h"
#include "probe/variables/contents_rust.h"

enum {
	MAX_WRAPPERS = 8,
	/* An attribute of Go's, and two of its values. */
	AT_GO_KIND = 0x2900,
	GO_KIND_SLICE = 23,
	GO_KIND_STRING = 24,
};

static bool contents_of_go(const struct contents_search *search, struct type type)
{
	struct die entry = type_die(type);
	uint64_t kind = die_number(&entry, AT_GO_KIND, 0);
	if (kind == GO_KIND_STRING)
		return contents_set_counted(search, CONTENTS_TEXT, "str", "len");
	return kind == GO_KIND_SLICE && contents_set_counted(search, CONTENTS_LIST, "array", "len");
}

bool contents_find(const struct walker *walker, const struct object *object, struct contents *found,
		   failure *why)
{
	struct type_info info;
	struct type type = type_resolve(object->type, &info);
	found->kind = CONTENTS_NONE;
	if (info.kind == TYPE_REFERENCE) {
		*found = (struct contents){ CONTENTS_REFERENCE, .inner = *object };
		return true;
	}
	unsigned language = info.name && (info.kind == TYPE_STRUCT || info.kind == TYPE_POINTER)
				    ? type_language(type)
				    : 0;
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

bool contents_enter(const struct walker *walker, const struct contents *held, struct object *object,
		    failure *why)
{
	*object = held->inner;
	if (held->kind == CONTENTS_OPTIONAL)
		object_add_guard(object, held->is_present);
	if (held->kind >= CONTENTS_OPTIONAL)
		return true;
	if (!object_follow(walker, object, why))
		return false;
	return !held->way || object_enter(object, held->way) ||
	       failure_set(why, FAILURE_TYPE,
			   "goes through a smart pointer whose layout kp does not know");
}

bool contents_unwrap(const struct walker *walker, struct object *object, struct contents *held,
		     failure *why)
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
