#include "value/type.h"

#include <inttypes.h>

enum {
	MEMBERS_VISITED_MOST = 100000
};

static void describe(struct type type, struct type_info *info)
{
	*info = (struct type_info){ .kind = TYPE_VOID };
	if (type.source)
		type.source->describe(type, info);
}

static struct type resolve(struct type type, struct type_info *info, unsigned depth)
{
	for (; depth < TYPE_DEPTH_MOST; depth++) {
		describe(type, info);
		if (info->kind == TYPE_ARRAY) {
			struct type_info element;
			resolve(info->target, &element, depth + 1);
			if (!g_uint64_checked_mul(&info->size, element.size, info->count))
				info->size = 0;
		}
		if (info->kind != TYPE_TYPEDEF && info->kind != TYPE_QUALIFIER)
			return type;
		type = info->target;
	}
	*info = (struct type_info){ .kind = TYPE_UNKNOWN };
	return type;
}

struct type type_resolve(struct type type, struct type_info *info)
{
	return resolve(type, info, 0);
}

struct type type_resolve_defined(struct type type, struct type_info *info)
{
	type = type_resolve(type, info);
	struct type defined;
	if (info->is_declaration && type.source->define && type.source->define(type, &defined))
		return type_resolve(defined, info);
	return type;
}

static void append_base_name(GString *out, const struct type_info *info)
{
	const char *keyword = "";
	if (info->kind == TYPE_STRUCT)
		keyword = "struct ";
	else if (info->kind == TYPE_UNION)
		keyword = "union ";
	else if (info->kind == TYPE_ENUM)
		keyword = "enum ";

	const char *name = info->name ? info->name : "(anonymous)";
	if (info->kind == TYPE_VOID)
		name = "void";
	else if (info->kind == TYPE_FUNCTION)
		name = "(function_type)";
	else if (info->kind == TYPE_UNKNOWN && !info->name)
		name = "(unknown_type)";
	g_string_append_printf(out, "%s%s", keyword, name);
}

char *type_name(struct type type)
{
	GString *out = g_string_new(NULL);
	g_autoptr(GString) suffix = g_string_new(NULL);
	struct type_info info = { .kind = TYPE_UNKNOWN };
	gssize dimension_end = 0;
	for (unsigned depth = 0; depth < TYPE_DEPTH_MOST; depth++, type = info.target) {
		describe(type, &info);
		if (info.kind == TYPE_ARRAY) {
			char dimension[32] = "[]";
			if (info.count)
				g_snprintf(dimension, sizeof(dimension), "[%" PRIu64 "]",
					   info.count);
			g_string_insert(suffix, dimension_end, dimension);
			dimension_end += (gssize)strlen(dimension);
		} else if ((info.kind == TYPE_POINTER || info.kind == TYPE_REFERENCE) &&
			   !info.name) {
			g_string_prepend_c(suffix, info.kind == TYPE_POINTER ? '*' : '&');
			dimension_end = 0;
		} else if (info.kind != TYPE_QUALIFIER) {
			break;
		}
	}
	append_base_name(out, &info);
	return g_string_free(g_string_append(out, suffix->str), FALSE);
}

GArray *type_members(struct type type)
{
	GArray *members = g_array_new(FALSE, FALSE, sizeof(struct type_member));
	struct type_info info;
	type = type_resolve_defined(type, &info);
	if (info.kind == TYPE_STRUCT || info.kind == TYPE_UNION)
		type.source->members(type, members);
	for (guint i = members->len; i--;)
		if (g_array_index(members, struct type_member, i).is_static)
			g_array_remove_index(members, i);
	return members;
}

GArray *type_enumerators(struct type type)
{
	GArray *enumerators = g_array_new(FALSE, FALSE, sizeof(struct type_enumerator));
	struct type_info info;
	type = type_resolve(type, &info);
	if (info.kind == TYPE_ENUM)
		type.source->enumerators(type, enumerators);
	return enumerators;
}

GArray *type_variants(struct type type, struct type_member *tag)
{
	GArray *variants = g_array_new(FALSE, FALSE, sizeof(struct type_variant));
	struct type_info info;
	type = type_resolve(type, &info);
	*tag = (struct type_member){ 0 };
	if (info.kind == TYPE_STRUCT && type.source->variants)
		type.source->variants(type, tag, variants);
	return variants;
}

bool type_first_argument(struct type type, struct type *argument)
{
	struct type_info info;
	type = type_resolve(type, &info);
	return info.kind == TYPE_STRUCT && type.source->first_argument &&
	       type.source->first_argument(type, argument);
}

bool type_is_called(struct type type, const char *const *names)
{
	struct type_info info;
	for (unsigned depth = 0; depth < TYPE_DEPTH_MOST; depth++, type = info.target) {
		describe(type, &info);
		if (info.kind != TYPE_QUALIFIER && info.name && g_strv_contains(names, info.name))
			return true;
		if (info.kind != TYPE_QUALIFIER && info.kind != TYPE_TYPEDEF)
			break;
	}
	return false;
}

bool type_holds_nothing(struct type type)
{
	struct type_info info;
	type_resolve(type, &info);
	g_autoptr(GArray) members = type_members(type);
	struct type_member tag;
	g_autoptr(GArray) variants = type_variants(type, &tag);
	if (info.kind != TYPE_STRUCT || variants->len)
		return !info.size;
	for (guint i = 0; i < members->len; i++) {
		type_resolve(g_array_index(members, struct type_member, i).type, &info);
		if (info.size)
			return false;
	}
	return true;
}

struct member_search {
	const char *name; /* NULL for every name. */
	GArray *found;
	unsigned visited;
	bool met_declaration;
	struct type outers[TYPE_DEPTH_MOST];
};

static bool is_same(struct type a, struct type b)
{
	return a.owner == b.owner && a.id == b.id;
}

static bool holds_itself(const struct member_search *search, struct type type, unsigned depth)
{
	for (unsigned i = 0; i < depth; i++)
		if (is_same(search->outers[i], type))
			return true;
	return false;
}

/* A static member is one thing, by however many ways it is inherited. */
static bool is_found_already(const struct member_search *search, const struct type_member *member)
{
	for (guint i = 0; member->is_static && search->name && i < search->found->len; i++)
		if (is_same(g_array_index(search->found, struct type_member, i).entry,
			    member->entry))
			return true;
	return false;
}

/* A name found in a struct hides the same name in its base classes. @picked is what a `using`
 * chose. */
static void collect_members(struct member_search *search, const struct type_member *outer,
			    const struct type *picked, unsigned depth)
{
	if (depth >= TYPE_DEPTH_MOST || search->visited > MEMBERS_VISITED_MOST ||
	    holds_itself(search, outer->type, depth))
		return;
	search->outers[depth] = outer->type;
	struct type_info info;
	struct type defined = type_resolve_defined(outer->type, &info);
	search->met_declaration |= info.is_declaration;
	if (info.is_declaration || (info.kind != TYPE_STRUCT && info.kind != TYPE_UNION))
		return;
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct type_member));
	defined.source->members(defined, members);
	search->visited += members->len;
	bool hidden = false;
	for (guint i = 0; search->name && !picked && i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		if (g_strcmp0(member->name, search->name) != 0)
			continue;
		hidden = !member->is_import;
		picked = member->is_import ? &member->entry : NULL;
	}
	for (guint i = 0; i < members->len; i++) {
		struct type_member member = g_array_index(members, struct type_member, i);
		member.bit_offset += outer->bit_offset;
		member.offset_unknown |= outer->offset_unknown;
		if (!member.name && !hidden)
			collect_members(search, &member, picked, depth + 1);
		else if (member.name && !member.is_import &&
			 (!picked || is_same(member.entry, *picked)) &&
			 (!search->name || g_str_equal(member.name, search->name)) &&
			 !is_found_already(search, &member))
			g_array_append_val(search->found, member);
	}
}

static GArray *search_members(struct type type, const char *name, bool *met_declaration)
{
	struct member_search search = { name,
					g_array_new(FALSE, FALSE, sizeof(struct type_member)) };
	collect_members(&search, &(struct type_member){ .type = type }, NULL, 0);
	if (met_declaration)
		*met_declaration = search.met_declaration;
	return search.found;
}

bool type_find_member(struct type type, const char *name, struct type_member *found)
{
	g_autoptr(GArray) members = search_members(type, name, NULL);
	if (members->len != 1)
		return false;
	*found = g_array_index(members, struct type_member, 0);
	return true;
}

enum member_presence type_has_member(struct type type, const char *name)
{
	bool met_declaration;
	g_autoptr(GArray) members = search_members(type, name, &met_declaration);
	return members->len ? MEMBER_PRESENT : met_declaration ? MEMBER_IN_DOUBT : MEMBER_ABSENT;
}

GArray *type_named_members(struct type type)
{
	return search_members(type, NULL, NULL);
}
