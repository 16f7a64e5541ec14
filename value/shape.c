#include "value/shape.h"

#include "base/text.h"

static const char *const kind_names[] = { "struct",   "tuple",	"array",    "wide", "omitted",
					  "wording",  "value",	"hidden",   "list", "variant",
					  "optional", "phrase", "interface" };

static void clear_node(void *data)
{
	struct shape_node *node = data;
	g_free(node->name);
	g_free(node->word);
}

value_shape *shape_new(void)
{
	value_shape *made = g_rc_box_new0(value_shape);
	made->nodes = g_array_new(FALSE, TRUE, sizeof(struct shape_node));
	g_array_set_clear_func(made->nodes, clear_node);
	return made;
}

value_shape *shape_ref(value_shape *shared)
{
	return g_rc_box_acquire(shared);
}

static void clear_shape(void *data)
{
	g_array_unref(((value_shape *)data)->nodes);
}

void shape_unref(value_shape *shared)
{
	g_rc_box_release_full(shared, clear_shape);
}

unsigned shape_add(value_shape *built, enum shape_kind kind, const char *name)
{
	struct shape_node node = { .kind = kind, .name = name ? text_printable(name) : NULL };
	return g_array_append_val(built->nodes, node)->len - 1;
}

static bool has_sound_children(const value_shape *built, unsigned index)
{
	const struct shape_node *node = shape_node(built, index);
	for (unsigned child = index + 1; child < node->next;
	     child = shape_node(built, child)->next) {
		const struct shape_node *inner = shape_node(built, child);
		bool is_named = node->kind == SHAPE_STRUCT || node->kind == SHAPE_VARIANT;
		if ((is_named && !inner->name) ||
		    (node->kind == SHAPE_WIDE && inner->kind != SHAPE_VALUE))
			return false;
	}
	switch (node->kind) {
	case SHAPE_WIDE:
		return node->child_count == 2;
	case SHAPE_OPTIONAL:
		return node->child_count == 1 && node->word;
	case SHAPE_INTERFACE:
		return node->child_count >= 2;
	case SHAPE_PHRASE:
	case SHAPE_WORDING:
		return node->word;
	default:
		return true;
	}
}

static bool link_node(value_shape *built, unsigned index, unsigned part, unsigned depth)
{
	if (index >= built->nodes->len || depth > MAX_SHAPE_DEPTH)
		return false;
	struct shape_node *node = shape_node(built, index);
	node->first_part = part;
	node->end_part = part + (node->kind >= SHAPE_VALUE);
	node->next = index + 1;
	for (unsigned i = 0; i < node->child_count; i++) {
		if (!link_node(built, node->next, node->end_part, depth + 1))
			return false;
		node->end_part = shape_node(built, node->next)->end_part;
		node->next = shape_node(built, node->next)->next;
	}
	return has_sound_children(built, index);
}

bool shape_finish(value_shape *built)
{
	return link_node(built, 0, 0, 0) && shape_node(built, 0)->next == built->nodes->len &&
	       shape_name(built) && shape_part_count(built);
}

enum part_use shape_part_use(const value_shape *whole, unsigned part)
{
	for (guint i = 0; i < whole->nodes->len; i++) {
		const struct shape_node *node = shape_node(whole, i);
		if (node->kind == SHAPE_HIDDEN && node->first_part == part)
			return PART_HIDDEN;
		if (node->kind == SHAPE_INTERFACE && shape_node(whole, i + 1)->end_part == part)
			return PART_ADDRESS;
	}
	return PART_SHOWN;
}

bool shape_equal(const value_shape *left, const value_shape *right)
{
	if (left == right || !left || !right)
		return left == right;
	if (left->signature != right->signature || left->nodes->len != right->nodes->len)
		return false;
	for (guint i = 0; i < left->nodes->len; i++) {
		const struct shape_node *a = shape_node(left, i), *b = shape_node(right, i);
		if (a->kind != b->kind || a->number != b->number || a->is_cut != b->is_cut ||
		    a->child_count != b->child_count || g_strcmp0(a->name, b->name) != 0 ||
		    g_strcmp0(a->word, b->word) != 0)
			return false;
	}
	return true;
}

json_object *shape_to_json(const value_shape *written)
{
	json_object *list = json_object_new_array();
	for (guint i = 0; i < written->nodes->len; i++) {
		const struct shape_node *node = shape_node(written, i);
		json_object *entry = json_append_object(list);
		json_set_text(entry, "kind", kind_names[node->kind]);
		if (node->name)
			json_set_text(entry, "name", node->name);
		if (node->word)
			json_set_text(entry, "word", node->word);
		if (node->number)
			json_set_number(entry, "number", (int64_t)node->number);
		if (node->is_cut)
			json_set_bool(entry, "cut", true);
		if (node->child_count)
			json_set_number(entry, "children", node->child_count);
	}
	return list;
}

static bool read_node(json_object *entry, value_shape *into)
{
	int kind =
		json_find_name(json_get_text(entry, "kind"), kind_names, G_N_ELEMENTS(kind_names));
	if (kind < 0)
		return false;
	struct shape_node *node =
		shape_node(into, shape_add(into, kind, json_get_text(entry, "name")));
	node->word = g_strdup(json_get_text(entry, "word"));
	node->number = (uint64_t)json_get_number(entry, "number");
	node->is_cut = json_get_number(entry, "cut");
	node->child_count = (unsigned)json_get_number(entry, "children");
	return true;
}

value_shape *shape_from_json(json_object *list)
{
	size_t count =
		json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
	if (count > MAX_SHAPE_NODES)
		return NULL;
	g_autoptr(value_shape) found = shape_new();
	for (size_t i = 0; i < count; i++)
		if (!read_node(json_object_array_get_idx(list, i), found))
			return NULL;
	return shape_finish(found) ? g_steal_pointer(&found) : NULL;
}
