#include "probe/variables/contents_cxx.h"

enum {
	/* Before libc++ 15, a bit of the short string's size says that it is long. */
	LONG_BIT_LOW = 0x01,
	LONG_BIT_HIGH = 0x80,
};

/* A short string of libc++ lies in the object itself, over the pointer and size of a long one. */
static bool read_overlaid_string(const struct contents_search *search)
{
	struct object both = *search->object;
	if (!object_enter(&both, "__rep_|__r_.__value_"))
		return false;
	struct object own = both, pointer = both;
	const expr *long_size = contents_number(search, &both, "__l.__size_");
	const expr *short_size = contents_number(search, &both, "__s.__size_");
	const expr *is_long = contents_number(search, &both, "__s.__is_long_");
	if (!long_size || !short_size || !object_enter(&own, "__s.__data_") ||
	    !object_enter(&pointer, "__l.__data_"))
		return false;
	if (!is_long) {
		bool starts_with_pointer = pointer.bit_offset == both.bit_offset;
		is_long = expr_binary(
			EXPR_AND, short_size,
			expr_constant(starts_with_pointer ? LONG_BIT_HIGH : LONG_BIT_LOW));
		short_size = expr_binary(EXPR_SHIFT_RIGHT, short_size,
					 expr_constant(!starts_with_pointer));
	}
	struct type_info info;
	type_resolve(pointer.type, &info);
	*search->found =
		(struct contents){ CONTENTS_TEXT, info.target,
				   expr_select(is_long,
					       object_number(search->walker, &pointer, search->why),
					       object_address(search->walker, &own, search->why)),
				   expr_select(is_long, long_size, short_size), true };
	return true;
}

/* The strings of libstdc++'s old ABI keep their length where the debug info does not show it. */
static bool read_string(const struct contents_search *search)
{
	if (!contents_set_data(search, CONTENTS_TEXT, "_M_dataplus._M_p"))
		return read_overlaid_string(search);
	const expr *length = contents_number(search, search->object, "_M_string_length");
	search->found->length = length == expr_nothing() ? NULL : length;
	search->found->has_nul = true;
	return true;
}

static bool read_string_view(const struct contents_search *search)
{
	return contents_set_counted(search, CONTENTS_TEXT, "_M_str|__data_|__data",
				    "_M_len|__size_|__size");
}

static bool read_vector(const struct contents_search *search)
{
	struct contents *found = search->found;
	struct type_info element;
	if (!contents_set_counted(search, CONTENTS_LIST, "_M_impl._M_start|__begin_",
				  "_M_impl._M_finish|__end_"))
		return false;
	type_resolve_defined(found->element, &element);
	found->length =
		expr_binary(EXPR_DIVIDE, expr_binary(EXPR_SUBTRACT, found->length, found->data),
			    expr_constant(element.size));
	return element.size;
}

/* One of a fixed size has that only in its name: span<int, 3>. */
static bool read_span(const struct contents_search *search)
{
	if (contents_set_counted(search, CONTENTS_LIST, "_M_ptr|__data_|__data",
				 "_M_extent._M_extent_value|__size_|__size"))
		return true;
	const char *last = strrchr(search->name, ',');
	uint64_t extent = last ? g_ascii_strtoull(last + 1, NULL, 10) : 0;
	search->found->length = expr_constant(extent);
	return search->found->data && extent && extent < G_MAXINT32;
}

static bool read_optional(const struct contents_search *search)
{
	search->found->is_present =
		contents_number(search, search->object, "_M_payload._M_engaged|__engaged_");
	return search->found->is_present &&
	       contents_set_inner(search, CONTENTS_OPTIONAL,
				  "_M_payload._M_payload._M_value|__val_");
}

/* That of an array does not know how many elements there are, so it is a plain pointer. */
static bool holds_pointer(const struct contents_search *search)
{
	struct contents *found = search->found;
	if (g_regex_match_simple("^\\w+<[^<]*(<.*>)? ?\\[\\d*\\](, |>)", search->name, G_REGEX_RAW,
				 0))
		found->kind = CONTENTS_WRAPPED;
	struct type_info info;
	type_resolve(found->inner.type, &info);
	return info.kind == TYPE_POINTER;
}

static bool read_shared_pointer(const struct contents_search *search)
{
	return contents_set_inner(search, CONTENTS_POINTER, "_M_ptr|__ptr_") &&
	       holds_pointer(search);
}

/* Each library keeps a pair of the pointer and the deleter, in members of one name. */
static bool read_unique_pointer(const struct contents_search *search)
{
	struct object *inner = &search->found->inner;
	if (contents_set_inner(search, CONTENTS_POINTER, "__ptr_"))
		return contents_find_pointer(inner) && holds_pointer(search);
	if (!contents_set_inner(search, CONTENTS_POINTER, "_M_t._M_t"))
		return false;
	g_autoptr(GArray) members = type_named_members(inner->type);
	if (!members->len)
		return false;
	object_enter_member(inner, &g_array_index(members, struct type_member, members->len - 1));
	return g_str_equal(inner->name, "_M_head_impl") && holds_pointer(search);
}

bool contents_of_cxx(const struct contents_search *search)
{
	static const struct {
		const char *prefix;
		bool (*read)(const struct contents_search *search);
		const char *wrapped;
	} types[] = {
		{ "basic_string<char,", read_string },
		{ "basic_string_view<char,", read_string_view },
		{ "vector<", read_vector },
		{ "span<", read_span },
		{ "optional<", read_optional },
		{ "shared_ptr<", read_shared_pointer },
		{ "unique_ptr<", read_unique_pointer },
		{ "array<", NULL, "_M_elems|__elems_" },
		{ "atomic<", NULL, "_M_i|_M_base._M_i|_M_b._M_p|__a_.__a_value" },
		{ "duration<", NULL, "__r|__rep_" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (g_str_has_prefix(search->name, types[i].prefix))
			return types[i].read ? types[i].read(search)
					     : contents_set_inner(search, CONTENTS_WRAPPED,
								  types[i].wrapped);
	return false;
}
