#include "report/call_tree.h"

static guint hash_node(const void *key)
{
	const struct call_node *node = key;
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = (uintptr_t)node->parent * odd + (uintptr_t)node->function;
	return (guint)((hash * odd + (uintptr_t)node->label) * odd >> 32);
}

static gboolean is_same_node(const void *left, const void *right)
{
	const struct call_node *a = left;
	const struct call_node *b = right;
	return a->parent == b->parent && a->function == b->function && a->label == b->label;
}

call_tree *call_tree_new(void)
{
	call_tree *tree = g_new0(call_tree, 1);
	tree->nodes = g_hash_table_new_full(hash_node, is_same_node, g_free, NULL);
	return tree;
}

void call_tree_free(call_tree *tree)
{
	if (!tree)
		return;
	g_hash_table_unref(tree->nodes);
	g_free(tree);
}

struct call_node *call_tree_child(call_tree *tree, struct call_node *parent,
				  const struct function *function, const char *label)
{
	struct call_node *node = parent->recent;
	if (node && node->function == function && node->label == label)
		return node;
	struct call_node wanted = { parent, function, label, .sibling = parent->child,
				    .depth = parent->depth + 1 };
	node = g_hash_table_lookup(tree->nodes, &wanted);
	if (!node) {
		node = parent->child = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(tree->nodes, node);
	}
	return parent->recent = node;
}

static struct weight sum(struct call_node *node)
{
	node->total = node->own;
	for (struct call_node *child = node->child; child; child = child->sibling)
		weight_add(&node->total, sum(child));
	return node->total;
}

void call_tree_sum(call_tree *tree)
{
	sum(&tree->root);
}

const char *call_node_name(const struct call_node *node)
{
	return node->function ? node->function->name : node->label;
}

static int compare_nodes(const void *left, const void *right, void *by_name)
{
	const struct call_node *a = *(struct call_node *const *)left;
	const struct call_node *b = *(struct call_node *const *)right;
	if (!by_name && a->total.period != b->total.period)
		return a->total.period > b->total.period ? -1 : 1;
	return strcmp(call_node_name(a), call_node_name(b));
}

GPtrArray *call_node_children(const struct call_node *node, bool by_name)
{
	GPtrArray *children = g_ptr_array_new();
	for (struct call_node *child = node->child; child; child = child->sibling)
		g_ptr_array_add(children, child);
	g_ptr_array_sort_with_data(children, compare_nodes, GINT_TO_POINTER(by_name));
	return children;
}
