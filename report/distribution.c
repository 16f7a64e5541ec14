#include "report/distribution.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"

static void free_group(void *data)
{
	struct distribution_group *group = data;
	g_string_free(group->key, true);
	histogram_free(group->values);
	g_free(group);
}

static void free_distribution(void *data)
{
	struct distribution *spread = data;
	g_hash_table_unref(spread->by_key);
	g_ptr_array_unref(spread->groups);
	key_layout_free(spread->layout);
	g_free(spread);
}

distributions *distributions_new(const struct sort_order *order)
{
	distributions *set = g_new(distributions, 1);
	*set = (distributions){ order, g_ptr_array_new_with_free_func(free_distribution),
				pairs_new(NULL) };
	return set;
}

void distributions_free(distributions *set)
{
	if (!set)
		return;
	pairs_free(set->pairs);
	g_ptr_array_unref(set->list);
	g_free(set);
}

static void add(distributions *set, struct distribution spread)
{
	spread.layout = key_layout_new(set->order, spread.event);
	spread.groups = g_ptr_array_new_with_free_func(free_group);
	spread.by_key = g_hash_table_new((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal);
	g_ptr_array_add(set->list, g_memdup2(&spread, sizeof(spread)));
}

bool distributions_add_field(distributions *set, const GPtrArray *events, const char *name,
			     GError **error)
{
	guint before = set->list->len;
	bool is_there = false;
	for (guint i = 0; i < events->len; i++) {
		const struct trace_field *field = event_field_named(events->pdata[i], name);
		is_there |= field != NULL;
		if (field && !trace_field_is_text(field) && !field->is_array)
			add(set, (struct distribution){ events->pdata[i], field->name, field });
	}
	if (set->list->len > before)
		return true;
	if (!is_there)
		return refuse_field(events, name, false, error);
	error_set(error, ERROR_UNSUPPORTED, "'%s' is not a number", name);
	return error_hint(error, "To count each of its values: kp report -n -s %s", name);
}

static struct distribution_group *find_group(struct distribution *spread, struct hit *hit,
					     GString *key)
{
	g_string_truncate(key, 0);
	key_append(spread->layout, hit, key);
	struct distribution_group *group = g_hash_table_lookup(spread->by_key, key);
	if (group)
		return group;
	group = g_new0(struct distribution_group, 1);
	group->key = g_string_new_len(key->str, (gssize)key->len);
	group->values = histogram_new(spread->pair		       ? HISTOGRAM_NANOSECONDS
				      : spread->field->value.is_signed ? HISTOGRAM_SIGNED
								       : HISTOGRAM_UNSIGNED);
	g_hash_table_insert(spread->by_key, group->key, group);
	g_ptr_array_add(spread->groups, group);
	return group;
}

static void count(struct distribution_group *group, uint64_t value)
{
	histogram_add(group->values, value, 1);
	group->count++;
}

static void time_sample(pairs *set, struct distribution *spread, struct hit *hit, GString *key)
{
	struct pair_start start;
	if (hit->event == spread->pair->tail)
		pair_leave(set, spread->pair, hit);
	else if (hit->event == spread->pair->end && pair_end(spread->pair, hit, &start) &&
		 start.data)
		count(start.data, hit->sample.time - start.time);
	if (hit->event == spread->event)
		pair_begin(set, spread->pair, hit,
			   hit->kind == HIT_SAMPLE ? find_group(spread, hit, key) : NULL);
}

static void measure_sample(struct distribution *spread, struct hit *hit, GString *key)
{
	struct datum value = trace_field_read(spread->field, hit->sample.raw, 0);
	if (value.state == DATUM_READ && value.type->kind != VALUE_TEXT)
		count(find_group(spread, hit, key), value.number);
	else
		spread->missing++;
}

static int compare_groups(const void *left, const void *right, void *layout)
{
	const struct distribution_group *a = *(struct distribution_group *const *)left;
	const struct distribution_group *b = *(struct distribution_group *const *)right;
	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return key_compare(layout, (void *)a->key->str, (void *)b->key->str);
}

static void sort_groups(struct distribution *spread)
{
	GPtrArray *groups = spread->groups;
	g_hash_table_remove_all(spread->by_key);
	g_ptr_array_sort_with_data(groups, compare_groups, spread->layout);
	while (groups->len && !((struct distribution_group *)groups->pdata[groups->len - 1])->count)
		g_ptr_array_remove_index(groups, groups->len - 1);
}

void distributions_collect(distributions *set, replay *source)
{
	g_autoptr(GString) key = g_string_new(NULL);
	for (guint i = 0; i < set->pairs->list->len; i++) {
		struct pair *pair = set->pairs->list->pdata[i];
		add(set, (struct distribution){ pair->begin, .pair = pair });
	}
	for (struct hit *hit; (hit = replay_next(source));) {
		if (hit->kind == HIT_LOST)
			pairs_abandon(set->pairs);
		for (guint i = 0; hit->kind <= HIT_OUTSIDE && i < set->list->len; i++) {
			struct distribution *spread = set->list->pdata[i];
			if (spread->pair)
				time_sample(set->pairs, spread, hit, key);
			else if (hit->event == spread->event && hit->kind == HIT_SAMPLE)
				measure_sample(spread, hit, key);
		}
	}
	pairs_abandon(set->pairs);
	for (guint i = 0; i < set->list->len; i++)
		sort_groups(set->list->pdata[i]);
}

static void print_title(const struct distribution *spread, GString *out)
{
	g_autofree char *name = text_printable(spread->pair ? "Latency" : spread->name);
	g_string_append_printf(out, "%s of %s", name,
			       spread->pair ? spread->pair->name : spread->event->name);
}

void distribution_print(const struct distribution *spread, GString *out)
{
	for (guint i = 0; i < spread->groups->len; i++) {
		const struct distribution_group *group = spread->groups->pdata[i];
		print_title(spread, out);
		for (unsigned n = 0; n < spread->layout->count; n++) {
			const struct column *column = &spread->layout->columns[n];
			g_string_append_printf(out, "%s %s=", n ? "" : " with", column->name);
			key_print(spread->layout, column, (void *)group->key->str, true, out);
		}
		g_string_append_c(out, '\n');
		histogram_print(group->values, out);
		g_string_append_c(out, '\n');
	}
	if (!spread->groups->len) {
		print_title(spread, out);
		g_string_append(out, "\n  count 0\n\n");
	}
}
