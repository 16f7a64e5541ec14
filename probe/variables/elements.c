#include "probe/variables/elements.h"

#include <inttypes.h>

#include "probe/variables/contents.h"
#include "value/made_type.h"

enum {
	MAX_OFFSET = G_MAXINT32
};

/* Makes @object its own first element. *@count is how many there are, or NULL if that is unknown.
 */
static bool find_first(const struct walker *walker, struct object *object, const char *path,
		       const expr **count, failure *why)
{
	struct contents held;
	struct type_info info;
	struct object before = *object;
	if (!contents_unwrap(walker, object, &held, why))
		return false;
	/* One of Rust's references to a single thing is indexed as a pointer is. */
	type_resolve(object->type, &info);
	if (held.kind != CONTENTS_TEXT && held.kind != CONTENTS_LIST && info.kind != TYPE_ARRAY &&
	    type_language(before.type) == DW_LANG_Rust)
		*object = before;
	*count = object->length;
	if (held.kind == CONTENTS_TEXT || held.kind == CONTENTS_LIST) {
		if (held.data == expr_nothing())
			return false;
		failure_clear(why);
		contents_bound_text(&held, object);
		*count = held.length == expr_nothing() ? NULL : held.length;
		location_set(&object->location, piece_of(PIECE_MEMORY, held.data));
		object->bit_offset = 0;
		object->type = held.element;
		return true;
	}
	failure_clear(why);
	type_resolve(object->type, &info);
	if (info.kind == TYPE_POINTER)
		return object_follow(walker, object, why);
	if (info.kind != TYPE_ARRAY)
		return object_refuse_type(object, path, "no array or pointer", why);
	/* An array of one or none may be the open end of a struct. */
	if (!*count && info.count > 1)
		*count = expr_constant(info.count);
	object->type = info.target;
	return true;
}

static bool advance(const struct walker *walker, struct object *object, const expr *index,
		    failure *why)
{
	struct type_info element;
	object->name = object->owner = NULL;
	object->length = NULL;
	if (index == expr_constant(0))
		return true;
	type_resolve_defined(object->type, &element);
	if (!element.size)
		return failure_set(why, FAILURE_TYPE, "has elements of unknown size");
	if (index->op != EXPR_CONSTANT) {
		const expr *first = object_address(walker, object, why);
		const expr *offset = expr_binary(EXPR_MULTIPLY, index, expr_constant(element.size));
		location_set(&object->location,
			     piece_of(PIECE_MEMORY, expr_binary(EXPR_ADD, first, offset)));
		object->bit_offset = 0;
		return !why->code;
	}
	int64_t reach = element.size > MAX_OFFSET ? 0 : MAX_OFFSET / (int64_t)element.size;
	if ((int64_t)index->number > reach || (int64_t)index->number < -reach)
		return failure_set(why, FAILURE_LIMIT,
				   "has an index that reaches further than a fetch can");
	object->bit_offset += index->number * element.size * CHAR_BIT;
	return true;
}

/* Refuses the pointers after which an index is surely a mistake. */
static bool check_pointer(const struct object *object, const expr *index, const char *path,
			  failure *why)
{
	struct type_info info, element;
	unsigned language = type_language(type_resolve(object->type, &info));
	type_resolve(info.target, &element);
	if (info.kind != TYPE_POINTER)
		return true;
	if (element.kind == TYPE_VOID || element.kind == TYPE_FUNCTION) {
		object_refuse_type(object, path, "no pointer to data of a known size", why);
		return failure_hint(
			why, "Read it with a cast, such as ((char *)%s)[0], %s:u8[8] or %s:string.",
			path, path, path);
	}
	if (element.kind == TYPE_ARRAY && index != expr_constant(0) && language == DW_LANG_Go) {
		object_refuse_type(object, path, "a pointer to one array", why);
		return failure_hint(why, "Write %s[0][INDEX].", path);
	}
	return true;
}

bool elements_pick(const struct walker *walker, struct object *object, const expr *index,
		   const char *path, failure *why)
{
	const expr *count;
	if (!check_pointer(object, index, path, why) ||
	    !find_first(walker, object, path, &count, why))
		return false;
	const expr *is_within = count ? expr_binary(EXPR_LESS, index, count) : NULL;
	if (count && is_within == expr_constant(0))
		return failure_set(why, FAILURE_TYPE,
				   "is out of bounds: '%s' has %" PRIu64 " elements", path,
				   count->number);
	if (is_within && is_within->op != EXPR_CONSTANT)
		object_add_guard(object, is_within);
	return advance(walker, object, index, why);
}

bool elements_slice(const struct walker *walker, struct object *object, const expr *start,
		    const expr *end, const char *path, failure *why)
{
	const expr *count;
	struct type_info element;
	if (!find_first(walker, object, path, &count, why))
		return false;
	type_resolve(object->type, &element);
	if (element.kind == TYPE_VOID)
		object->type = type_make_integer(1, false);
	if (count && start->op == EXPR_CONSTANT &&
	    expr_signed(EXPR_LESS, count, end) == expr_constant(1))
		return failure_set(why, FAILURE_TYPE,
				   "is out of bounds: '%s' has %" PRIu64 " elements", path,
				   count->number);
	if (count)
		end = expr_select(expr_signed(EXPR_LESS, count, end), count, end);
	/* A negative length is most often an error that a call has returned. */
	const expr *is_sound = expr_not(expr_signed(EXPR_LESS, end, start));
	if (count)
		is_sound = expr_select(expr_signed(EXPR_LESS, start, expr_constant(0)),
				       expr_constant(0), is_sound);
	if (is_sound == expr_constant(0))
		return failure_set(why, FAILURE_TYPE, "is out of bounds, or ends before it starts");
	if (!advance(walker, object, start, why))
		return false;
	if (is_sound->op != EXPR_CONSTANT)
		object_add_guard(object, is_sound);
	object->length = expr_binary(EXPR_SUBTRACT, end, start);
	/* Where the length varies, the type has the most that it can be, if that is known. */
	const expr *most = object->length->op == EXPR_CONSTANT || !count
				   ? object->length
				   : expr_binary(EXPR_SUBTRACT, count, start);
	object->type = type_make_array(object->type, most->op == EXPR_CONSTANT ? most->number : 0);
	return true;
}
