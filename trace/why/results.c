#include "trace/why/results.h"

enum {
	MAX_ADDED_RETURNS = 24, /* In advance, for each failure. */
	MAX_RETURNS = 300,
};

return_list *return_list_new(void)
{
	return_list *list = g_new(return_list, 1);
	*list = (return_list){ g_hash_table_new(NULL, NULL),
			       g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	return list;
}

void return_list_free(return_list *list)
{
	g_hash_table_unref(list->indexes);
	g_array_unref(list->functions);
	g_free(list);
}

/* The first are called from everywhere, tracing included, and none of them makes an error. */
static bool may_return_error(atlas *map, const struct sighting *seen)
{
	if (!seen->name ||
	    g_regex_match_simple(
		    "^_*(raw_|rcu_|preempt_|migrate_|cond_resched|irq_|sysvec_|schedule$)",
		    seen->name, G_REGEX_RAW, 0))
		return false;
	target *opened = atlas_locate(map, seen->function).opened;
	kernel_btf *types = opened ? target_btf(opened) : NULL;
	g_auto(prototype) function = { 0 };
	if (!types || kernel_btf_function(types, seen->name, &function) != PROTOTYPE_FOUND)
		return opened;
	struct type_info info;
	type_resolve(function.result, &info);
	return info.kind == TYPE_POINTER || (info.kind == TYPE_INTEGER && info.size >= sizeof(int));
}

/* Returns whether its result is still to be seen. */
static bool want_return(atlas *map, return_list *list, const struct sighting *seen)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(list->indexes, seen->name));
	if (number)
		return number > list->probed;
	if (list->functions->len == MAX_RETURNS || !may_return_error(map, seen)) {
		map->is_full |= list->functions->len == MAX_RETURNS;
		return false;
	}
	g_array_append_val(list->functions, seen->function);
	g_hash_table_insert(list->indexes, (void *)seen->name,
			    GUINT_TO_POINTER(list->functions->len));
	map->wishes++;
	return true;
}

/* Level by level, and the later calls first. */
static void want_in_advance(atlas *map, return_list *list, const struct sighting *seen)
{
	guint most = list->functions->len + MAX_ADDED_RETURNS;
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	g_ptr_array_add(pending, (void *)seen);
	for (guint i = 0; i < pending->len; i++) {
		const struct sighting *caller = pending->pdata[i];
		for (guint k = caller->calls->len; k-- && list->functions->len < most;)
			if (want_return(map, list, sighting_call(caller, k)))
				g_ptr_array_add(pending, (void *)sighting_call(caller, k));
	}
}

/* The last call of @seen that has returned @number. */
static const struct sighting *find_source(atlas *map, return_list *list,
					  const struct sighting *seen, uint64_t number,
					  bool *is_open)
{
	for (guint i = seen->calls->len; i--;) {
		const struct sighting *callee = sighting_call(seen, i);
		if (callee->has_result && (uint32_t)callee->result == (uint32_t)number)
			return callee;
		*is_open |= !callee->has_result && want_return(map, list, callee);
	}
	return NULL;
}

struct cause *results_explain(atlas *map, return_list *list, const struct sighting *top,
			      uint64_t number)
{
	struct cause *found = cause_new();
	g_autoptr(GPtrArray) chain = g_ptr_array_new();
	const struct sighting *seen = sighting_call(top, 0);
	for (guint i = 1; i < sighting_group_size(top, 0); i++) {
		g_ptr_array_add(chain, (void *)seen);
		seen = sighting_call(top, i);
	}
	while (seen && !found->is_open) {
		g_ptr_array_add(chain, (void *)seen);
		/* Every function that succeeds returns 0, so NULL cannot be followed. */
		seen = number ? find_source(map, list, seen, number, &found->is_open) : NULL;
	}
	if (found->is_open)
		want_in_advance(map, list, chain->pdata[chain->len - 1]);
	struct culprit *one = cause_add_culprit(found);
	for (guint i = chain->len; i--;)
		culprit_add_place(one, ((const struct sighting *)chain->pdata[i])->name, NULL, 0,
				  false);
	found->is_certain = !found->is_open && number;
	cause_note(
		found,
		found->is_certain
			? "It is the deepest call that has returned this error. Finding the line needs the kernel's debug info: kp test debug says how to get it."
			: "It has returned the error, but the results of its own calls are unknown.");
	return found;
}
