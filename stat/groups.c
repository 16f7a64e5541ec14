#include "stat/groups.h"

#include <string.h>

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

/* The first member is what callers see. */
struct collected {
	struct group group;
	uint64_t min, max;
	bool has_values;
	double error;
};

static void free_group(void *data)
{
	struct group *group = data;
	for (int i = 0; i < KEY_FIELDS_MOST; i++)
		g_free(group->keys[i].text);
	histogram_free(group->values);
	g_free(group);
}

static const struct tally_field *field_at(const struct grouping *grouping, unsigned index)
{
	return &g_array_index(grouping->question->fields, struct tally_field, index);
}

static bool has_signed_values(const struct grouping *grouping, unsigned table)
{
	const struct tally_question *question = grouping->question;
	return question->measure == MEASURE_VALUE &&
	       grouping->signs[table].fields[question->key_count];
}

/* What is left of a tally's key when only the keys of its group count. */
static void reduce_key(struct tally_key *key, const tallies *counted,
		       const struct grouping *grouping)
{
	unsigned count = grouping->question->key_count;
	key->bucket = 0;
	key->failed &= (1U << count) - 1;
	key->absent &= (1U << count) - 1;
	for (unsigned i = 0; i < count; i++) {
		size_t size;
		uint64_t *id = (uint64_t *)tallies_field(counted, key, i, &size);
		if (field_at(grouping, i)->source >= FIELD_STACK && !(key->failed >> i & 1))
			*id = grouping->merge_stack(grouping->context, *id);
	}
}

static struct collected *new_group(const struct tally_key *key, const tallies *counted,
				   const struct grouping *grouping)
{
	struct collected *made = g_new0(struct collected, 1);
	made->group.table = key->table;
	for (unsigned i = 0; i < grouping->question->key_count; i++) {
		struct cell *cell = &made->group.keys[i];
		const struct tally_field *field = field_at(grouping, i);
		size_t size;
		const char *bytes = tallies_field(counted, key, i, &size);
		if ((key->failed | key->absent) >> i & 1) {
			cell->state = key->failed >> i & 1 ? CELL_FAILED : CELL_ABSENT;
		} else if (field->is_string) {
			cell->text = g_strndup(bytes, size);
			cell->is_cut =
				field->source != FIELD_COMM && strlen(cell->text) + 1 >= size;
		} else {
			memcpy(&cell->number, bytes, sizeof(cell->number));
		}
	}
	if (grouping->question->measure == MEASURE_DURATION)
		made->group.values = histogram_new(HISTOGRAM_NANOSECONDS);
	else if (grouping->question->measure == MEASURE_VALUE)
		made->group.values =
			histogram_new(has_signed_values(grouping, key->table) ? HISTOGRAM_SIGNED
									      : HISTOGRAM_UNSIGNED);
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

static void add_tally(struct collected *to, const struct tally *tally, unsigned unread,
		      const struct grouping *grouping)
{
	const struct tally_question *question = grouping->question;
	to->group.count += tally->count;
	to->group.sum += tally->sum;
	to->group.total_time += question->measure == MEASURE_DURATION ? tally->total : 0;
	to->group.unread += unread ? tally->count : 0;
	if (to->group.values && !(question->measure == MEASURE_VALUE && unread & 1))
		add_bucket(to, tally, has_signed_values(grouping, to->group.table));
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct grouping *grouping = context;
	const struct tally_question *question = grouping->question;
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
	const bool *is_signed = grouping->signs[a->table].fields;
	int order = ORDER(a->table, b->table);
	if (!order && question->sums)
		order = compare_numbers(b->sum, a->sum, is_signed[question->fields->len - 1]);
	order = order ? order : ORDER(b->total_time, a->total_time);
	order = order ? order : ORDER(b->count, a->count);
	for (unsigned i = 0; !order && i < question->key_count; i++) {
		order = ORDER(a->keys[i].state, b->keys[i].state);
		order = order ? order : g_strcmp0(a->keys[i].text, b->keys[i].text);
		order = order ? order
			      : compare_numbers(a->keys[i].number, b->keys[i].number, is_signed[i]);
	}
	return order;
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
		unsigned unread = (key.failed | key.absent) >> grouping->question->key_count;
		reduce_key(&key, counted, grouping);

		g_autoptr(GBytes) reduced = g_bytes_new(&key, counted->key_bytes);
		struct collected *group = g_hash_table_lookup(by_key, reduced);
		if (!group) {
			group = new_group(&key, counted, grouping);
			g_ptr_array_add(groups, group);
			g_hash_table_insert(by_key, g_steal_pointer(&reduced), group);
		}
		add_tally(group, tally, unread, grouping);
	}
	for (guint i = 0; i < groups->len; i++) {
		const struct collected *group = groups->pdata[i];
		if (group->has_values)
			histogram_set_rounding(group->group.values, group->error, group->min,
					       group->max);
	}
	g_ptr_array_sort_with_data(groups, compare_groups, (void *)grouping);
	return groups;
}
