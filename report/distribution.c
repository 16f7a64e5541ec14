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

static guint hash_key(const void *key)
{
	const GString *bytes = key;
	return key_hash((const packed_key *)bytes->str, bytes->len);
}

static void add(distributions *set, struct distribution spread)
{
	spread.layout = key_layout_new(set->order,
				       spread.is_grouped_at_end ? spread.pair->end : spread.event);
	spread.groups = g_ptr_array_new_with_free_func(free_group);
	spread.by_key = g_hash_table_new(hash_key, (GEqualFunc)g_string_equal);
	g_ptr_array_add(set->list, g_memdup2(&spread, sizeof(spread)));
}

static bool is_integer(const struct trace_field *field)
{
	return !field->is_array && !trace_field_is_text(field) && field->value.kind != VALUE_FLOAT;
}

/* Adds one for @field and its namesakes, unless none of them is an integer. */
static void add_field(distributions *set, const struct recorded_event *event,
		      const struct trace_field *field)
{
	struct distribution spread = { event, field->name, field };
	bool is_usable = false;
	for (const struct trace_field *each = field; each; each = each->namesake) {
		is_usable |= is_integer(each);
		if (is_integer(each) && each->value.is_signed)
			spread.kind = HISTOGRAM_SIGNED;
	}
	if (field->role == FIELD_ROLE_DURATION)
		spread.kind = HISTOGRAM_NANOSECONDS;
	if (is_usable)
		add(set, spread);
}

bool distributions_add_field(distributions *set, const GPtrArray *events, const char *name,
			     GError **error)
{
	guint before = set->list->len;
	const struct trace_field *found = NULL;
	for (guint i = 0; i < events->len; i++) {
		const struct trace_field *field = event_field_named(events->pdata[i], name);
		if (field)
			add_field(set, events->pdata[i], found = field);
	}
	if (set->list->len > before)
		return true;
	if (!found)
		return refuse_field(events, name, false, error);
	error_set(error, ERROR_UNSUPPORTED, "'%s' is not a %snumber", name,
		  found->value.kind == VALUE_FLOAT && !found->is_array ? "whole " : "");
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
	group->values = histogram_new(spread->kind);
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
	struct pair *pair = spread->pair;
	struct paired_span span;
	if (hit->event == pair->tail)
		pair_leave(set, pair, hit);
	else if (hit->event == pair->end && pair_end(set, pair, hit, &span) && span.is_selected)
		count(span.data ? span.data : find_group(spread, hit, key), span.duration);
	if (hit->event != pair->begin)
		return;
	bool has_group = !spread->is_grouped_at_end && pair_wants(pair, hit);
	pair_begin(set, pair, hit, has_group ? find_group(spread, hit, key) : NULL);
}

static void measure_sample(struct distribution *spread, struct hit *hit, GString *key)
{
	const struct trace_field *field = trace_field_choose(spread->field, hit->sample.raw);
	struct datum value = trace_field_read(field, hit->sample.raw, 0);
	bool is_too_large = spread->kind == HISTOGRAM_SIGNED && !field->value.is_signed &&
			    value.number > INT64_MAX;
	if (!datum_is_read(&value))
		spread->unread[value.state == DATUM_ABSENT ? DATUM_UNAVAILABLE : value.state]++;
	else if (!is_integer(field) || is_too_large)
		spread->unfit++;
	else
		count(find_group(spread, hit, key), value.number);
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

/* Whether each key is a field of the beginning that the return has too, from the entry. */
static bool return_has_keys(const struct sort_order *order, const struct pair *pair)
{
	for (char **name = order->names; *name; name++) {
		const struct trace_field *begun = event_field_named(pair->begin, *name);
		const struct trace_field *ended = event_field_named(pair->end, *name);
		if (!begun || !begun->source || !ended || !ended->source ||
		    !ended->source->at_entry || !begun->source->expression ||
		    g_strcmp0(begun->source->expression, ended->source->expression))
			return false;
	}
	return sort_order_count_fields(order, pair->end) == g_strv_length(order->names);
}

/*
 * A typed return may have keys that its beginning lacks. Where both have them, the return's are
 * those of its own call even if longjmp has left other beginnings open.
 */
static bool is_grouped_at_end(const struct sort_order *order, const struct pair *pair)
{
	const struct tracepoint *end = pair->end->tracepoint;
	if (!pair->begin || !end || !end->schema)
		return !pair->begin;
	return sort_order_count_fields(order, pair->end) >
		       sort_order_count_fields(order, pair->begin) ||
	       (pair->is_call && !pair->end_key && return_has_keys(order, pair));
}

static void add_latency(distributions *set, struct pair *pair)
{
	add(set, (struct distribution){ .event = pair->begin ? pair->begin : pair->end,
					.pair = pair,
					.kind = HISTOGRAM_NANOSECONDS,
					.is_grouped_at_end = is_grouped_at_end(set->order, pair) });
}

void distributions_collect(distributions *set, replay *source)
{
	g_autoptr(GString) key = g_string_new(NULL);
	for (guint i = 0; i < set->pairs->list->len; i++)
		add_latency(set, set->pairs->list->pdata[i]);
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

bool distribution_bar_value(const struct distribution *spread, const struct histogram_bar *bar,
			    struct datum *value)
{
	const struct trace_field *field = spread->field;
	if (!field || !field->source || field->namesake || bar->low != bar->high)
		return false;
	*value = (struct datum){ &field->value, .number = bar->low };
	return true;
}

/* A bar ends with its value as other commands show it, where that says more than the number. */
static void print_bars(const struct distribution *spread, const histogram *values, GString *out)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	histogram_print(values, plain);
	g_auto(GStrv) lines = g_strsplit(plain->str, "\n", 0);
	g_autoptr(GArray) bars = histogram_bars(values);
	g_string_append_printf(out, "%s\n", lines[0]);
	for (guint i = 0; i < bars->len; i++) {
		const struct histogram_bar *bar = &g_array_index(bars, struct histogram_bar, i);
		struct datum value;
		g_autofree char *number = histogram_format_value(spread->kind, bar->low);
		g_autofree char *words =
			distribution_bar_value(spread, bar, &value)
				? datum_format(&value, 0, spread->event->tracepoint->symbols)
				: NULL;
		g_string_append(out, lines[i + 1]);
		if (words && !g_str_equal(words, number))
			g_string_append_printf(out, " %s", words);
		g_string_append_c(out, '\n');
	}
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
		print_bars(spread, group->values, out);
		g_string_append_c(out, '\n');
	}
	if (!spread->groups->len) {
		print_title(spread, out);
		g_string_append(out, "\n  count 0\n\n");
	}
}
