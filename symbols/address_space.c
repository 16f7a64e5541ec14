#include "symbols/address_space.h"

static struct mapping *mapping_at(const struct address_space *space, guint index)
{
	return space->mappings && index < space->mappings->len
		       ? &g_array_index(space->mappings, struct mapping, index)
		       : NULL;
}

/* How many mappings start at or below @address. */
static guint count_up_to(const struct address_space *space, uint64_t address)
{
	guint low = 0;
	for (guint high = space->mappings ? space->mappings->len : 0; low < high;) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(space->mappings, struct mapping, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void address_space_clear(struct address_space *space)
{
	g_clear_pointer(&space->mappings, g_array_unref);
	space->is_shared = false;
}

void address_space_fork(struct address_space *parent, struct address_space *child)
{
	if (!parent->mappings)
		return;
	child->mappings = g_array_ref(parent->mappings);
	child->is_shared = parent->is_shared = true;
}

static void make_own(struct address_space *space)
{
	if (space->mappings && !space->is_shared)
		return;
	GArray *own = g_array_new(false, false, sizeof(struct mapping));
	if (space->mappings)
		g_array_append_vals(own, space->mappings->data, space->mappings->len);
	address_space_clear(space);
	space->mappings = own;
}

/* Makes @address a border between mappings, and returns the index of the first above it. */
static guint split_at(struct address_space *space, uint64_t address)
{
	guint index = count_up_to(space, address);
	struct mapping *below = mapping_at(space, index - 1);
	if (!below || below->end <= address)
		return index;
	if (below->start == address)
		return index - 1;
	struct mapping above = *below;
	above.offset += address - above.start;
	above.start = below->end = address;
	g_array_insert_val(space->mappings, index, above);
	return index;
}

void address_space_add(struct address_space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	make_own(space);
	guint first = split_at(space, mapping.start);
	guint end = split_at(space, mapping.end);
	g_array_remove_range(space->mappings, first, end - first);
	g_array_insert_val(space->mappings, first, mapping);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = mapping_at(space, count_up_to(space, address) - 1);
	return mapping && address < mapping->end ? mapping : NULL;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	return mapping_at(space, count_up_to(space, address));
}

const struct mapping *address_space_code_below(const struct address_space *space, uint64_t address)
{
	for (guint index = count_up_to(space, address); index--;)
		if (mapping_at(space, index)->is_code)
			return mapping_at(space, index);
	return NULL;
}
