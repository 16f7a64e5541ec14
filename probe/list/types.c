#include "probe/variables/types.h"
#include "base/error.h"
#include "probe/list/listings.h"
#include "probe/spec/scan.h"

enum {
	MAX_LISTED_MEMBERS = 100000
};

static void clear_member(void *data)
{
	g_free(((struct listed_member *)data)->type);
}

static void free_listing(void *data)
{
	type_listing *listing = data;
	g_free(listing->name);
	g_free(listing->meaning);
	g_array_unref(listing->members);
	g_array_unref(listing->enumerators);
	g_free(listing);
}

static void add_members(GArray *listed, struct type type, const struct listed_member *outer);

/* A struct that has no name to look up by is shown in place. So is a base class, or a form of an
 * enum. */
static void add_member(GArray *listed, const struct type_member *member,
		       const struct listed_member *outer, bool is_form)
{
	struct type_info info;
	type_resolve_defined(member->type, &info);
	struct listed_member added = { member->name,
				       type_name(member->type),
				       outer->bit_offset + member->bit_offset,
				       info.size,
				       member->bit_size,
				       outer->depth,
				       outer->has_offset && !member->offset_unknown };
	g_array_append_val(listed, added);
	if ((!member->name || is_form || g_str_has_suffix(added.type, " (anonymous)")) &&
	    ++added.depth < TYPE_DEPTH_MOST)
		add_members(listed, member->type, &added);
}

static void add_members(GArray *listed, struct type type, const struct listed_member *outer)
{
	struct type_member tag;
	g_autoptr(GArray) members = type_members(type);
	g_autoptr(GArray) forms = type_variants(type, &tag);
	for (guint i = 0; i < members->len && listed->len < MAX_LISTED_MEMBERS; i++)
		add_member(listed, &g_array_index(members, struct type_member, i), outer, false);
	tag.name = "(tag)";
	if (tag.type.source)
		add_member(listed, &tag, outer, false);
	for (guint i = 0; i < forms->len && listed->len < MAX_LISTED_MEMBERS; i++)
		add_member(listed, &g_array_index(forms, struct type_variant, i).member, outer,
			   true);
}

static type_listing *list_type(struct type type)
{
	struct type_info info;
	struct type meant = type_resolve_defined(type, &info);
	type_listing *listing = g_new(type_listing, 1);
	*listing = (type_listing){ type_name(type),
				   type_name(meant),
				   info.size,
				   info.is_signed,
				   g_array_new(FALSE, FALSE, sizeof(struct listed_member)),
				   type_enumerators(meant) };
	g_array_set_clear_func(listing->members, clear_member);
	if (g_str_equal(listing->name, listing->meaning))
		g_clear_pointer(&listing->meaning, g_free);
	add_members(listing->members, meant, &(struct listed_member){ .has_offset = true });
	return listing;
}

GPtrArray *type_listings_new(target *opened, const char *text, GError **error)
{
	g_autofree char *name = NULL;
	const char *at = text;
	unsigned stars;
	if (!scan_type_name(&at, &name, &stars) || *at || stars) {
		error_set(error, ERROR_USAGE,
			  "--type takes the name of a type, such as 'struct sock', not '%s'", text);
		return NULL;
	}
	g_auto(failure) why = { 0 };
	g_autoptr(GArray) types = types_find_each(opened, name, &why);
	if (!types->len) {
		error_set(error, ERROR_NOT_FOUND, "'%s' %s", name,
			  why.code == FAILURE_TYPE ? "is no type in the debug info" : why.reason);
		if (why.hint)
			error_hint(error, "%s", why.hint);
		return NULL;
	}
	GPtrArray *listings = g_ptr_array_new_with_free_func(free_listing);
	for (guint i = 0; i < types->len; i++)
		g_ptr_array_add(listings, list_type(g_array_index(types, struct type, i)));
	return listings;
}
