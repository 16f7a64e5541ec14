/*
 * A treap whose nodes are counted by reference. A fork shares the whole tree, and a change copies
 * only the shared nodes on its way. So each costs the logarithm of the number of mappings, in
 * whatever order they come.
 */
#include "symbols/address_space.h"

struct mapping_node {
	struct mapping mapping;
	struct mapping_node *below, *above;
	uint32_t priority; /* None under it has a higher one. */
	uint32_t references;
};

static struct mapping_node *share(struct mapping_node *tree)
{
	if (tree)
		tree->references++;
	return tree;
}

static void release(struct mapping_node *tree)
{
	if (!tree || --tree->references)
		return;
	release(tree->below);
	release(tree->above);
	g_free(tree);
}

/* These take the references that they are given, and give new ones. */
static struct mapping_node *make_own(struct mapping_node *node)
{
	if (node->references == 1)
		return node;
	node->references--;
	struct mapping_node *copy = g_new(struct mapping_node, 1);
	*copy = (struct mapping_node){ node->mapping, share(node->below), share(node->above),
				       node->priority, 1 };
	return copy;
}

static struct mapping_node *join(struct mapping_node *low, struct mapping_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = make_own(low);
		low->above = join(low->above, high);
		return low;
	}
	high = make_own(high);
	high->below = join(low, high->below);
	return high;
}

static struct mapping_node *new_node(struct mapping mapping)
{
	struct mapping_node *node = g_new(struct mapping_node, 1);
	*node = (struct mapping_node){ mapping, .priority = g_random_int(), .references = 1 };
	return node;
}

/* A mapping that lies across @address ends there, and *@rest gets what was cut off. */
static void divide(struct mapping_node *tree, uint64_t address, struct mapping_node **low,
		   struct mapping_node **high, struct mapping *rest)
{
	if (!tree) {
		*low = *high = NULL;
		return;
	}
	tree = make_own(tree);
	if (tree->mapping.start >= address) {
		*high = tree;
		divide(tree->below, address, low, &tree->below, rest);
		return;
	}
	if (tree->mapping.end > address) {
		*rest = tree->mapping;
		rest->offset += address - rest->start;
		rest->start = tree->mapping.end = address;
	}
	*low = tree;
	divide(tree->above, address, &tree->above, high, rest);
}

/* Returns what lies from @address on, and leaves the rest in *@tree. */
static struct mapping_node *split_at(struct mapping_node **tree, uint64_t address)
{
	struct mapping_node *high;
	struct mapping rest = { 0 };
	divide(*tree, address, tree, &high, &rest);
	return rest.end ? join(new_node(rest), high) : high;
}

void address_space_clear(struct address_space *space)
{
	g_clear_pointer(&space->root, release);
}

void address_space_fork(const struct address_space *parent, struct address_space *child)
{
	child->root = share(parent->root);
}

void address_space_add(struct address_space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	struct mapping_node *above = split_at(&space->root, mapping.end);
	release(split_at(&space->root, mapping.start));
	space->root = join(join(space->root, new_node(mapping)), above);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping_node *node = space->root;
	while (node && (address < node->mapping.start || address >= node->mapping.end))
		node = address < node->mapping.start ? node->below : node->above;
	return node ? &node->mapping : NULL;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	const struct mapping *found = NULL;
	for (const struct mapping_node *node = space->root; node;) {
		bool is_above = node->mapping.start > address;
		found = is_above ? &node->mapping : found;
		node = is_above ? node->below : node->above;
	}
	return found;
}

static const struct mapping *find_code_below(const struct mapping_node *tree, uint64_t address)
{
	for (; tree; tree = tree->below) {
		if (tree->mapping.start > address)
			continue;
		const struct mapping *found = find_code_below(tree->above, address);
		if (found || tree->mapping.is_code)
			return found ? found : &tree->mapping;
	}
	return NULL;
}

const struct mapping *address_space_code_below(const struct address_space *space, uint64_t address)
{
	return find_code_below(space->root, address);
}
