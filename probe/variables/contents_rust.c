#include "probe/variables/contents_rust.h"

#include "value/made_type.h"

#define BOX "alloc::boxed::Box<"

/* What a reference or a Box is named after: "str" or "[u8]". NULL for other types. */
static const char *name_of_referent(const char *name)
{
	static const char *const prefixes[] = { "&mut ", "&", BOX };
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return NULL;
}

static enum contents_kind kind_of_unsized(const char *name)
{
	static const char *const texts[] = { "str", "std::path::Path", "std::ffi::os_str::OsStr",
					     NULL };
	g_autofree char *bare = g_strndup(name, strcspn(name, ",>"));
	return g_strv_contains(texts, bare) ? CONTENTS_TEXT
	       : *name == '['		    ? CONTENTS_LIST
					    : CONTENTS_NONE;
}

static bool read_reference(const struct contents_search *search, const char *referent)
{
	struct type_info info;
	type_resolve(search->object->type, &info);
	if (info.kind == TYPE_POINTER) {
		*search->found = (struct contents){ CONTENTS_REFERENCE, .inner = *search->object };
		return true;
	}
	enum contents_kind kind = kind_of_unsized(referent);
	if (!kind || !contents_set_counted(search, kind, "data_ptr", "length"))
		return false;
	if (kind == CONTENTS_TEXT)
		search->found->element = type_make_integer(1, false);
	return true;
}

/* The standard library's containers end in their allocator, which tells them from namesakes. */
static bool is_standard(const char *name, const char *prefix)
{
	return g_str_has_prefix(name, prefix) && g_str_has_suffix(name, "alloc::alloc::Global>");
}

/* How its buffer is wrapped changes often, and the pointer there may have no type of its own. */
static bool read_vector(const struct contents_search *search, struct object vector,
			enum contents_kind kind)
{
	struct contents *found = search->found;
	struct type_info info;
	type_resolve(vector.type, &info);
	found->kind = kind;
	found->length = contents_number(search, &vector, "len");
	if (!info.name || !is_standard(info.name, "Vec<") || !found->length ||
	    !type_first_argument(vector.type, &found->element) || !object_enter(&vector, "buf") ||
	    !contents_find_pointer(&vector))
		return false;
	found->data = object_number(search->walker, &vector, search->why);
	return true;
}

static bool read_string(const struct contents_search *search, const char *ways)
{
	struct object vector = *search->object;
	return object_enter(&vector, ways) && read_vector(search, vector, CONTENTS_TEXT);
}

/* An Rc or an Arc points to its two counts, and the value follows those. */
static bool read_counted_pointer(const struct contents_search *search)
{
	struct contents *found = search->found;
	enum contents_kind kind = kind_of_unsized(strchr(search->name, '<') + 1);
	found->way = "value|data";
	if (!kind) {
		struct type_info info;
		bool is_found = contents_set_inner(search, CONTENTS_REFERENCE, "ptr.pointer");
		type_resolve(found->inner.type, &info);
		return is_found && info.kind == TYPE_POINTER;
	}
	if (!contents_set_counted(search, kind, "ptr.pointer.data_ptr", "ptr.pointer.length"))
		return false;
	struct object first = { found->element };
	if (!object_enter(&first, found->way))
		return false;
	found->element = kind == CONTENTS_TEXT ? type_make_integer(1, false) : first.type;
	found->data = expr_offset(found->data, first.bit_offset / CHAR_BIT);
	return true;
}

static bool read_wrapper(const struct contents_search *search)
{
	static const char *const prefixes[] = { "Cell<", "UnsafeCell<", "ManuallyDrop<",
						"Pin<",	 "NonZero",	"Atomic" };
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		g_autoptr(GArray) members = g_str_has_prefix(search->name, prefixes[i])
						    ? type_members(search->object->type)
						    : NULL;
		const char *only = members && members->len == 1
					   ? g_array_index(members, struct type_member, 0).name
					   : NULL;
		if (only)
			return contents_set_inner(search, CONTENTS_WRAPPED, only);
	}
	return false;
}

bool contents_of_rust(const struct contents_search *search)
{
	const char *name = search->name;
	if (g_str_equal(name, "String"))
		return read_string(search, "vec");
	if (g_str_equal(name, "PathBuf") || g_str_equal(name, "OsString"))
		return read_string(search, "inner.inner.inner|inner.inner");
	const char *referent = name_of_referent(name);
	if (referent)
		return read_reference(search, referent);
	if (g_str_has_prefix(name, "Vec<"))
		return read_vector(search, *search->object, CONTENTS_LIST);
	if (g_str_has_prefix(name, "Rc<") || g_str_has_prefix(name, "Arc<"))
		return read_counted_pointer(search);
	return read_wrapper(search);
}
