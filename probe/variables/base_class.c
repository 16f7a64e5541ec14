#include "probe/variables/base_class.h"

#include "dwarf/read/die_type.h"

enum {
	MAX_VISITS = 10000
};

struct search_for_base {
	char *name;
	enum base_relation found;
	uint64_t offset;
	unsigned visits;
};

/* Each unit has its own entry for a class, so only the whole name identifies it. */
static char *name_class(struct type type)
{
	struct type_info info;
	struct die entry = type_die(type_resolve(type, &info));
	return entry.unit && info.kind == TYPE_STRUCT && unit_is_cxx(entry.unit)
		       ? die_qualified_name(&entry)
		       : NULL;
}

static void search_bases(struct search_for_base *search, const struct type_member *outer,
			 unsigned depth)
{
	g_autoptr(GArray) members = type_members(outer->type);
	for (guint i = 0; i < members->len && depth < TYPE_DEPTH_MOST; i++) {
		struct type_member base = g_array_index(members, struct type_member, i);
		g_autofree char *name =
			base.name || ++search->visits > MAX_VISITS ? NULL : name_class(base.type);
		if (!name)
			continue;
		base.bit_offset += outer->bit_offset;
		base.offset_unknown |= outer->offset_unknown;
		if (g_str_equal(name, search->name)) {
			search->found =
				search->found || base.offset_unknown ? BASE_UNSURE : BASE_FIXED;
			search->offset = base.bit_offset / CHAR_BIT;
		}
		search_bases(search, &base, depth + 1);
	}
}

enum base_relation base_class_find(struct type derived, struct type base, uint64_t *offset)
{
	g_autofree char *name = name_class(base);
	struct search_for_base search = { name };
	if (name)
		search_bases(&search, &(struct type_member){ .type = derived }, 0);
	*offset = search.offset;
	return search.found;
}
