#include "stat/groups.h"

#include <string.h>

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

/* The first member is what callers see. */
struct collected {
	struct group group;
	struct tally_key key; /* The text of the group's keys is in here. */
	uint64_t min, max;
	bool has_values;
	double error;
};

static void free_group(void *data)
{
	struct group *group = data;
	histogram_free(group->values);
	g_free(group);
}

static bool has_signed_values(const struct grouping *grouping, const struct hit_table *table)
{
	return grouping->wanted->measure == MEASURE_VALUE &&
	       hit_table_field(table, grouping->wanted->key_count)->type.is_signed;
}

/* What is left of a tally's key when only the keys of its group count. */
static void reduce_key(struct tally_key *key, const tallies *counted,
		       const struct grouping *grouping)
{
	unsigned count = grouping->wanted->key_count;
	key->bucket = 0;
	memset(key->states + count, 0, sizeof(key->states) - count);
	for (unsigned i = 0; i < count; i++) {
		uint64_t *id = (uint64_t *)(key->fields + counted->fields[i].offset);
		if (key->states[i] == DATUM_ABSENT)
			key->states[i] = DATUM_UNAVAILABLE;
		if (counted->fields[i].kind >= SLOT_STACK && key->states[i] == DATUM_READ)
			*id = grouping->merge_stack(grouping->context, *id);
	}
}

static struct collected *new_group(const struct tally_key *key, const tallies *counted,
				   const struct grouping *grouping)
{
	const struct hit_table *table = grouping->tables->tables->pdata[key->table];
	struct collected *made = g_new(struct collected, 1);
	*made = (struct collected){ .group.table = table, .key = *key };
	for (unsigned i = 0; i < grouping->wanted->key_count; i++)
		made->group.keys[i] =
			tallies_read_key(counted, &made->key, i, &hit_table_field(table, i)->type);
	if (grouping->wanted->measure == MEASURE_DURATION)
		made->group.values = histogram_new(HISTOGRAM_NANOSECONDS);
	else if (grouping->wanted->measure == MEASURE_VALUE)
		made->group.values = histogram_new(
			has_signed_values(grouping, table) ? HISTOGRAM_SIGNED : HISTOGRAM_UNSIGNED);
	return made;
}

static int compare_numbers(uint64_t left, uint64_t right, bool is_signed)
{
	return is_signed ? ORDER((int64_t)left, (int64_t)right) : ORDER(left, right);
}

/* The middle of what a bucket holds stands for all of it. */
static void add_bucket(struct collected *to, const struct tally *tally, bool is_signed)
{
	uint64_t half = (tally->max - tally->min) / 2;
	histogram_add(to->group.values, tally->min + half, tally->count);
	uint64_t least = is_signed && (int64_t)tally->max < 0 ? -tally->max : tally->min;
	if (least)
		to->error =
			MAX(to->error, (double)(tally->max - tally->min - half) / (double)least);
	if (!to->has_values || compare_numbers(tally->min, to->min, is_signed) < 0)
		to->min = tally->min;
	if (!to->has_values || compare_numbers(tally->max, to->max, is_signed) > 0)
		to->max = tally->max;
	to->has_values = true;
}

/* @states are those of the measured value, if there is one, and then of the summand. */
static void add_tally(struct collected *to, const struct tally *tally, const uint8_t *states,
		      const struct grouping *grouping)
{
	const struct aggregation *wanted = grouping->wanted;
	to->group.count += tally->count;
	to->group.sum += tally->sum;
	to->group.total_time += wanted->measure == MEASURE_DURATION ? tally->total : 0;
	to->group.unread += states[0] || states[1] ? tally->count : 0;
	if (to->group.values && !(wanted->measure == MEASURE_VALUE && states[0]))
		add_bucket(to, tally, has_signed_values(grouping, to->group.table));
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct aggregation *wanted = context;
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
	int order = ORDER(a->table->index, b->table->index);
	if (!order && wanted->sums)
		order = compare_numbers(b->sum, a->sum, group_sum_is_signed(a, wanted));
	order = order ? order : ORDER(b->total_time, a->total_time);
	order = order ? order : ORDER(b->count, a->count);
	for (unsigned i = 0; !order && i < wanted->key_count; i++)
		order = datum_compare(&a->keys[i], &b->keys[i]);
	return order;
}

static void rank_groups(GPtrArray *groups, const struct aggregation *wanted)
{
	g_ptr_array_sort_with_data(groups, compare_groups, (void *)wanted);
	struct group *const *sorted = (void *)groups->pdata;
	for (guint i = 1; i < groups->len; i++)
		sorted[i]->rank =
			sorted[i]->table == sorted[i - 1]->table ? sorted[i - 1]->rank + 1 : 0;
}

GPtrArray *groups_collect(const tallies *counted, const struct grouping *grouping)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							     (GDestroyNotify)g_bytes_unref, NULL);
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, counted->entries);
	for (void *bytes, *tally; g_hash_table_iter_next(&iterator, &bytes, &tally);) {
		struct tally_key key = { 0 };
		memcpy(&key, g_bytes_get_data(bytes, NULL), counted->key_bytes);
		const struct tally_key *whole = g_bytes_get_data(bytes, NULL);
		reduce_key(&key, counted, grouping);

		g_autoptr(GBytes) reduced = g_bytes_new(&key, counted->key_bytes);
		struct collected *group = g_hash_table_lookup(by_key, reduced);
		if (!group) {
			group = new_group(&key, counted, grouping);
			g_ptr_array_add(groups, group);
			g_hash_table_insert(by_key, g_steal_pointer(&reduced), group);
		}
		add_tally(group, tally, whole->states + grouping->wanted->key_count, grouping);
	}
	for (guint i = 0; i < groups->len; i++) {
		const struct collected *group = groups->pdata[i];
		if (group->has_values)
			histogram_set_rounding(group->group.values, group->error, group->min,
					       group->max);
	}
	rank_groups(groups, grouping->wanted);
	return groups;
}
