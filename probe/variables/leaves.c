#include "probe/variables/leaves.h"

#include <inttypes.h>

enum {
	NODES_MOST = 4096
};

bool type_is_text(struct type type)
{
	struct type_info info;
	struct type_info element;
	type_resolve(type, &info);
	type_resolve(info.target, &element);
	return (info.kind == TYPE_ARRAY || info.kind == TYPE_POINTER) && element.is_character &&
	       !g_strcmp0(element.name, "char");
}

bool type_is_compound(struct type type)
{
	struct type_info info;
	type_resolve(type, &info);
	if (info.kind == TYPE_ARRAY)
		type_resolve(info.target, &info);
	return info.kind == TYPE_STRUCT || info.kind == TYPE_UNION || info.kind == TYPE_ARRAY;
}

/* A member that another of its name hides could not be told from that one. */
static bool is_hidden(struct type type, const GArray *members, const struct type_member *member)
{
	struct type_member visible;
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *other = &g_array_index(members, struct type_member, i);
		if (other != member && g_str_equal(other->name, member->name))
			return !type_find_member(type, member->name, &visible) ||
			       visible.is_static || visible.bit_offset != member->bit_offset;
	}
	return false;
}

struct leaf_search {
	GArray *leaves;
	unsigned wanted, nodes;
};

static void add_leaves(struct leaf_search *search, const struct leaf *node, unsigned depth)
{
	GArray *leaves = search->leaves;
	if (leaves->len >= search->wanted || depth > TYPE_DEPTH_MOST ||
	    ++search->nodes > NODES_MOST)
		return;
	if (!type_is_compound(node->type)) {
		struct leaf leaf = *node;
		leaf.path = g_strdup(node->path);
		g_array_append_val(leaves, leaf);
		return;
	}
	struct type_info info;
	type_resolve(node->type, &info);
	for (uint64_t i = 0; info.kind == TYPE_ARRAY && i < MIN(info.count, search->wanted); i++) {
		g_autofree char *path = g_strdup_printf("%s[%" PRIu64 "]", node->path, i);
		add_leaves(search,
			   &(struct leaf){ path, info.target,
					   node->bit_offset + i * (info.size / info.count) * 8 },
			   depth + 1);
	}
	g_autoptr(GArray) members = type_named_members(node->type);
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		if (leaves->len >= search->wanted || member->offset_unknown || member->is_static ||
		    g_str_has_prefix(member->name, "_vptr") ||
		    is_hidden(node->type, members, member))
			continue;
		g_autofree char *path = g_strconcat(node->path, ".", member->name, NULL);
		add_leaves(search,
			   &(struct leaf){ path, member->type,
					   node->bit_offset + member->bit_offset,
					   member->bit_size },
			   depth + 1);
	}
}

static void clear_leaf(void *data)
{
	g_free(((struct leaf *)data)->path);
}

GArray *type_leaves(struct type type, unsigned wanted)
{
	GArray *leaves = g_array_new(FALSE, FALSE, sizeof(struct leaf));
	g_array_set_clear_func(leaves, clear_leaf);
	char root[] = "";
	add_leaves(&(struct leaf_search){ leaves, wanted }, &(struct leaf){ root, type }, 0);
	return leaves;
}
