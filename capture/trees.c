#include "capture/trees.h"

enum {
	/* A hit from another CPU's ring can come a round later than one that followed it. */
	ROUNDS_TO_WAIT = 3
};

struct trees {
	GTree *by_id;
	size_t held_bytes;
	tree_consumer consume;
	void *context;
};

static void free_tree(void *data)
{
	struct tree *freed = data;
	g_array_unref(freed->nodes);
	g_byte_array_unref(freed->data);
	g_free(freed);
}

static int compare_ids(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
	return (left > right) - (left < right);
}

trees *trees_new(tree_consumer consume, void *context)
{
	trees *open = g_new(trees, 1);
	*open = (trees){ g_tree_new_full(compare_ids, NULL, NULL, free_tree), 0, consume, context };
	return open;
}

void trees_free(trees *open)
{
	if (!open)
		return;
	g_tree_unref(open->by_id);
	g_free(open);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct tree_node *a = left, *b = right;
	return (a->place.order > b->place.order) - (a->place.order < b->place.order);
}

static size_t size_of(const struct tree *held)
{
	return held->data->len + held->nodes->len * sizeof(struct tree_node);
}

static void hand_on(trees *open, struct tree *done)
{
	g_array_sort(done->nodes, compare_nodes);
	open->consume(open->context, done);
	open->held_bytes -= size_of(done);
	g_tree_remove(open->by_id, GUINT_TO_POINTER(done->id));
}

static struct tree *find_tree(const trees *open, uint32_t id)
{
	struct tree *found = g_tree_lookup(open->by_id, GUINT_TO_POINTER(id));
	if (found)
		return found;
	found = g_new(struct tree, 1);
	*found = (struct tree){ .id = id,
				.nodes = g_array_new(FALSE, FALSE, sizeof(struct tree_node)),
				.data = g_byte_array_new() };
	g_tree_insert(open->by_id, GUINT_TO_POINTER(id), found);
	return found;
}

static struct tree *find_largest(const trees *open)
{
	struct tree *largest = NULL;
	for (GTreeNode *at = g_tree_node_first(open->by_id); at; at = g_tree_node_next(at))
		if (!largest || size_of(g_tree_node_value(at)) > size_of(largest))
			largest = g_tree_node_value(at);
	return largest;
}

void trees_add(trees *open, struct tree_place place, struct bytes data, bool is_rejected)
{
	struct tree *own = find_tree(open, place.tree);
	struct tree_node node = { place, own->data->len, data.size };
	g_array_append_val(own->nodes, node);
	g_byte_array_append(own->data, data.data, (guint)data.size);
	open->held_bytes += data.size + sizeof(node);
	if (!place.order) {
		own->has_root = true;
		own->is_rejected = is_rejected;
		own->expected = place.last + 1;
	}
	if (own->has_root && own->nodes->len >= own->expected)
		hand_on(open, own);
	else if (open->held_bytes > MAX_HELD_TREE_BYTES)
		hand_on(open, find_largest(open));
}

static void hand_on_waiting(trees *open, bool takes_all)
{
	g_autoptr(GPtrArray) due = g_ptr_array_new();
	for (GTreeNode *at = g_tree_node_first(open->by_id); at; at = g_tree_node_next(at)) {
		struct tree *waiting = g_tree_node_value(at);
		if (takes_all || (waiting->has_root && ++waiting->waits >= ROUNDS_TO_WAIT))
			g_ptr_array_add(due, waiting);
	}
	for (guint i = 0; i < due->len; i++)
		hand_on(open, due->pdata[i]);
}

void trees_end_round(trees *open)
{
	hand_on_waiting(open, false);
}

void trees_finish(trees *open)
{
	hand_on_waiting(open, true);
}

bool trees_are_empty(const trees *open)
{
	return !g_tree_nnodes(open->by_id);
}
