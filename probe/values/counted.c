#include "probe/values/counted.h"

#include "probe/tables/role.h"
#include "probe/variables/contents.h"
#include "value/made_type.h"

enum {
	IPV4_BYTES = 4
};

/* @length may be NULL. */
static bool set_text(const struct field_maker *maker, const expr *address, const expr *length,
		     enum value_format format)
{
	struct plan_field *made = maker->made;
	const struct field_request *request = maker->request;
	made->fetch_type =
		request->cast.kind ? request->cast : (struct fetch_type){ FETCH_TYPE_STRING };
	made->storage =
		(struct storage){ .at = address, .in_memory = true, .is_user = request->user };
	made->space = request->cast.kind == FETCH_TYPE_USTRING ? SPACE_USER : made->space;
	made->field.type =
		(struct value_type){ VALUE_TEXT, .format = length ? format : FORMAT_PLAIN };
	made->value = address;
	made->length = length;
	made->text_end = length ? TEXT_COUNTED : TEXT_TO_NUL;
	if (format <= FORMAT_BYTES)
		made->max_bytes = request->max_bytes	   ? request->max_bytes
				  : format == FORMAT_BYTES ? DEFAULT_SHORT_BYTES
							   : 0;
	return !maker->why->code;
}

bool counted_read_slice(const struct field_maker *maker)
{
	const struct fetch_type *cast = &maker->request->cast;
	struct type_info info, element;
	type_resolve(maker->object->type, &info);
	type_resolve(info.target, &element);
	bool is_string = fetch_type_is_string(cast) && !cast->count;
	if (cast->kind && (!is_string || element.size != 1))
		return failure_set(
			maker->why, FAILURE_CAST,
			is_string ? "cannot be read as a string: its elements are not bytes"
				  : "is a slice, and takes no cast but :string");
	const expr *bytes =
		expr_binary(EXPR_MULTIPLY, maker->object->length, expr_constant(element.size));
	return set_text(maker, object_address(maker->walker, maker->object, maker->why), bytes,
			is_string ? FORMAT_COUNTED : FORMAT_BYTES);
}

bool counted_read_contents(const struct field_maker *maker, bool *is_done)
{
	struct object object = *maker->object;
	struct contents held;
	struct type_info info;
	g_auto(failure) lack = { 0 };
	type_resolve(object.type, &info);
	/* Only the type is wanted here, so that a plain pointer is left as it is. */
	struct object pointee = object_in_memory(info.target, expr_constant(1));
	bool is_behind_pointer = info.kind == TYPE_POINTER &&
				 contents_find(maker->walker, &pointee, &held, &lack) &&
				 held.kind == CONTENTS_TEXT;
	*is_done = true;
	if ((is_behind_pointer && !object_follow(maker->walker, &object, maker->why)) ||
	    !contents_unwrap(maker->walker, &object, &held, &lack))
		return lack.code && failure_move(maker->why, &lack);
	if (held.kind == CONTENTS_TEXT || held.kind == CONTENTS_LIST)
		type_resolve(held.element, &info);
	*is_done = held.kind == CONTENTS_TEXT || (held.kind == CONTENTS_LIST && info.size == 1);
	if (!*is_done) {
		*maker->object = object;
		return true;
	}
	if (held.data == expr_nothing() || held.length == expr_nothing())
		return failure_move(maker->why, &lack);
	set_text(maker, held.data, held.length, FORMAT_COUNTED);
	maker->made->text_end =
		held.has_nul && held.length ? TEXT_COUNTED_TO_NUL : maker->made->text_end;
	return true;
}

bool counted_limit_text(const struct field_maker *maker, uint64_t count)
{
	struct plan_field *made = maker->made;
	const struct object *object = maker->object;
	made->max_bytes = maker->request->max_bytes;
	/* An array of one or none may be the open end of a struct. */
	made->fills_array =
		count > 1 && count <= (made->max_bytes ? made->max_bytes : MAX_TEXT_BYTES);
	if (made->fills_array)
		made->max_bytes = (unsigned)count;
	if (count || !object->text_length ||
	    (object->text_has_nul && made->value != object->text_start))
		return true;
	if (object->text_length == expr_nothing() || object->text_start == expr_nothing())
		return failure_set(maker->why, FAILURE_OPTIMIZED_OUT,
				   "has no known end: its length is optimized out");
	const expr *end = expr_binary(EXPR_ADD, object->text_start, object->text_length);
	const expr *rest =
		expr_select(expr_binary(EXPR_LESS, made->value, end),
			    expr_binary(EXPR_SUBTRACT, end, made->value), expr_constant(0));
	set_text(maker, made->value, made->value == object->text_start ? object->text_length : rest,
		 FORMAT_COUNTED);
	made->text_end = object->text_has_nul ? TEXT_COUNTED_TO_NUL : TEXT_COUNTED;
	return true;
}

static bool read_path(const struct field_maker *maker)
{
	struct object *object = maker->object;
	struct type_info info;
	type_resolve(object->type, &info);
	if (!g_strcmp0(info.name, "file") && object_enter(object, "f_path"))
		type_resolve(object->type, &info);
	bool is_dentry = !g_strcmp0(info.name, "dentry");
	if (target_is_program(maker->walker->target) || info.kind != TYPE_STRUCT ||
	    (!is_dentry && g_strcmp0(info.name, "path") != 0))
		return failure_set(
			maker->why, FAILURE_TYPE,
			"cannot be read as a path: it has type %s, which is no file, path or dentry of the kernel",
			maker->made->type_name);
	bool is_found = set_text(maker, object_address(maker->walker, object, maker->why), NULL,
				 FORMAT_PLAIN);
	maker->made->text_end = is_dentry ? TEXT_OF_DENTRY : TEXT_OF_PATH;
	return is_found;
}

static bool read_ipv4(const struct field_maker *maker)
{
	maker->object->type = type_make_integer(IPV4_BYTES, false);
	maker->made->field.type =
		(struct value_type){ VALUE_INTEGER, IPV4_BYTES * CHAR_BIT, .format = FORMAT_IPV4 };
	maker->made->value = expr_unary(EXPR_SWAP, IPV4_BYTES,
					object_number(maker->walker, maker->object, maker->why));
	return !maker->why->code;
}

bool counted_read_as_asked(const struct field_maker *maker)
{
	static const unsigned sizes[] = {
		[READING_IPV4] = IPV4_BYTES, [READING_IPV6] = IPV6_BYTES, [READING_MAC] = MAC_BYTES
	};
	enum special_cast reading = maker->request->reading;
	struct type_info info;
	if (!maker->request->computes)
		return failure_set(maker->why, FAILURE_BACKEND,
				   "cannot be read as %s: the kernel's probes have no such type",
				   reading_name(reading));
	type_resolve(maker->object->type, &info);
	bool is_pointer = info.kind == TYPE_POINTER || info.kind == TYPE_REFERENCE;
	if (is_pointer && !object_follow(maker->walker, maker->object, maker->why))
		return false;
	if (reading == READING_PATH)
		return read_path(maker);
	if (!is_pointer && (maker->object->bit_size || (info.size && info.size < sizes[reading])))
		return failure_set(maker->why, FAILURE_TYPE,
				   "cannot be read as %s: it has type %s, which is too small",
				   reading_name(reading), maker->made->type_name);
	if (reading == READING_IPV4)
		return read_ipv4(maker);
	return set_text(maker, object_address(maker->walker, maker->object, maker->why),
			expr_constant(sizes[reading]),
			reading == READING_MAC ? FORMAT_MAC : FORMAT_IPV6);
}
