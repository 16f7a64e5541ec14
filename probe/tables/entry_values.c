#include "probe/tables/entry_values.h"

#include "base/error.h"

static const expr *move_value(const expr *node, void *data)
{
	GArray *kept = data;
	if (node->op != EXPR_AT_ENTRY)
		return node;
	guint index = 0;
	while (index < kept->len &&
	       g_array_index(kept, struct slot_read, index).value != node->operands[0])
		index++;
	if (index == kept->len)
		g_array_append_vals(kept, &(struct slot_read){ index, .value = node->operands[0] },
				    1);
	return expr_leaf(EXPR_ENTRY_VALUE, index);
}

bool entry_values_move(const struct hit_site *site, const struct hit_site *entry, GError **error)
{
	for (guint i = 0; i < site->reads->len; i++) {
		struct slot_read *read = &g_array_index(site->reads, struct slot_read, i);
		if (read->value)
			read->value = expr_rewrite(read->value, move_value, entry->reads);
		if (read->length)
			read->length = expr_rewrite(read->length, move_value, entry->reads);
	}
	if (entry->reads->len <= MAX_ENTRY_VALUES)
		return true;
	error_set(error, ERROR_LIMIT,
		  "%s needs %u words of memory as they were at the entry, and at most %d are kept",
		  site->table->name, entry->reads->len, MAX_ENTRY_VALUES);
	return error_hint(error, "Put @entry after single members.");
}
