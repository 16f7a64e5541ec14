#include "cli/report/json.h"

#include "perfdata/typed_event.h"

static void set_count(json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

void json_set_weight(json_object *object, struct weight weight)
{
	set_count(object, "samples", weight.samples);
	set_count(object, "period", weight.period);
}

static json_object *json_cell(const key_layout *layout, const struct column *column,
			      const packed_key *key)
{
	struct datum value;
	/* Without a schema, a string is given as the table shows it. */
	if (column->field && key_datum(column, key, &value) &&
	    (layout->tracepoint->schema || value.type->kind != VALUE_TEXT ||
	     !datum_is_read(&value)))
		return datum_to_json(&value);
	if (column->kind == SORT_WHOLE) {
		/* json-c prints it as it stands, which keeps wide numbers and escapes as they are.
		 */
		return json_object_new_double_s(0, key_whole_json(layout, column, key));
	}
	if (column->kind == SORT_PID || column->kind == SORT_TID || column->kind == SORT_CPU)
		return json_object_new_int64(key_id(column, key));
	if (column->kind == SORT_SYMBOL || column->kind == SORT_PARENT)
		return key_function(column, key) ? json_text(key_function(column, key)->name)
						 : NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	key_print(layout, column, key, true, text);
	return json_text(text->str);
}

static void set_keys(json_object *object, const key_layout *layout, const packed_key *key)
{
	json_object *keys = json_set_object(object, "keys");
	for (unsigned i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		json_object_object_add(keys, column->name, json_cell(layout, column, key));
		if (column->kind == SORT_SYMBOL && key_function(column, key)->is_inlined)
			json_set_bool(object, "inlined", true);
		if (column->field && layout->tracepoint->schema) {
			struct datum value;
			key_datum(column, key, &value);
			typed_value_set_notes(&value, column->name, layout->tracepoint->symbols,
					      object);
		}
	}
}

static void set_stacks(json_object *object, const profile *result, const struct row *row,
		       double least_period)
{
	g_autoptr(call_tree) graph = profile_call_graph(result, row);
	g_autoptr(GPtrArray) paths = call_graph_paths(graph);
	json_object *stacks = json_set_array(object, "stacks");
	for (guint i = 0; i < paths->len; i++) {
		const struct call_node *node = paths->pdata[i];
		if ((double)node->own.period < least_period)
			break;
		json_object *stack = json_append_object(stacks);
		json_set_weight(stack, node->own);
		json_object *frames = json_set_array(stack, "frames");
		for (; node->parent; node = node->parent) {
			g_autofree char *name =
				g_strjoin(" ", node->function->name, node->label, NULL);
			json_object_array_put_idx(frames, node->depth - 1, json_text(name));
		}
	}
}

/* Prints @object without its closing brace, and opens the array @key in it. */
static void open_list(json_object *object, const char *key)
{
	size_t length = 0;
	const char *text =
		json_object_to_json_string_length(object, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
	printf("%.*s,\"%s\":[", (int)length - 1, text, key);
}

/* Row by row, as there may be millions. */
static void print_rows(const profile *result, const struct event_profile *part,
		       const struct table_style *style)
{
	g_autoptr(json_object) head = json_object_new_object();
	json_set_text(head, "event", part->event->name);
	json_set_weight(head, part->all);
	open_list(head, "rows");
	g_auto(row_cursor) rows = row_cursor_start(part, style->least_percent);
	const char *before = "";
	for (const struct row *row; !ferror(stdout) && (row = row_cursor_next(&rows));
	     before = ",") {
		g_autoptr(json_object) object = json_object_new_object();
		set_keys(object, part->layout, row_key(row));
		json_set_weight(object, row->self);
		if (result->options->children)
			set_count(object, "children_period", row->total);
		if (row->shares && result->options->keep_stacks)
			set_stacks(object, result, row,
				   (double)part->all.period * style->graph.least_percent / 100);
		printf("%s\n%s", before,
		       json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	}
	fputs("\n]}", stdout);
}

void report_json_print_profile(const profile *result, const struct table_style *style,
			       uint64_t lost)
{
	g_autoptr(json_object) head = json_object_new_object();
	set_count(head, "lost", lost);
	open_list(head, "events");
	const char *before = "\n";
	for (guint i = 0; i < result->events->len; i++) {
		const struct event_profile *part = result->events->pdata[i];
		if (recorded_event_is_dummy(part->event))
			continue;
		fputs(before, stdout);
		before = ",\n";
		print_rows(result, part, style);
	}
	puts("\n]}");
}

static void set_value(json_object *object, const char *key, enum histogram_kind kind,
		      uint64_t value)
{
	json_object_object_add(object, key,
			       kind == HISTOGRAM_SIGNED ? json_object_new_int64((int64_t)value)
							: json_object_new_uint64(value));
}

static void set_histogram(json_object *object, const struct distribution *spread,
			  const histogram *values)
{
	struct histogram_summary summary = histogram_summarize(values);
	set_count(object, "count", summary.count);
	set_value(object, "min", summary.kind, summary.min);
	set_value(object, "p50", summary.kind, summary.p50);
	set_value(object, "p90", summary.kind, summary.p90);
	set_value(object, "p99", summary.kind, summary.p99);
	set_value(object, "max", summary.kind, summary.max);
	json_object_object_add(object, "mean", json_object_new_double(summary.mean));
	json_object_object_add(object, "error", json_object_new_double(summary.error));
	g_autoptr(GArray) bars = histogram_bars(values);
	json_object *list = json_set_array(object, "bars");
	for (guint i = 0; i < bars->len; i++) {
		const struct histogram_bar *bar = &g_array_index(bars, struct histogram_bar, i);
		json_object *entry = json_append_object(list);
		set_value(entry, "low", summary.kind, bar->low);
		set_value(entry, "high", summary.kind, bar->high);
		set_count(entry, "count", bar->count);
		struct datum value;
		g_autofree char *name =
			distribution_bar_value(spread, bar, &value)
				? datum_name(&value, spread->event->tracepoint->symbols)
				: NULL;
		if (name)
			json_set_text(entry, "name", name);
	}
}

static void set_problems(json_object *object, const struct distribution *spread)
{
	json_object *counts = json_set_object(object, "problems");
	for (enum datum_state state = DATUM_FAULT; state <= DATUM_MISSING; state++)
		if (spread->unread[state])
			set_count(counts, datum_state_name(state), spread->unread[state]);
}

void report_json_print_distributions(const distributions *set, uint64_t lost)
{
	g_autoptr(json_object) document = json_object_new_object();
	set_count(document, "lost", lost);
	json_object *histograms = json_set_array(document, "histograms");
	json_object *latencies = json_set_array(document, "latencies");
	for (guint i = 0; i < set->list->len; i++) {
		const struct distribution *spread = set->list->pdata[i];
		json_object *object = json_append_object(spread->pair ? latencies : histograms);
		json_set_text(object, spread->pair ? "begin" : "event", spread->event->name);
		if (spread->pair) {
			json_set_text(object, "end", spread->pair->end->name);
			set_count(object, "without_end", spread->pair->unended);
			set_count(object, "without_begin", spread->pair->unbegun);
			set_count(object, "tail_calls", spread->pair->tail_calls);
		} else {
			json_set_text(object, "field", spread->name);
			if (spread->event->tracepoint->schema)
				set_problems(object, spread);
		}
		json_object *groups = json_set_array(object, "groups");
		for (guint n = 0; n < spread->groups->len; n++) {
			const struct distribution_group *group = spread->groups->pdata[n];
			json_object *entry = json_append_object(groups);
			set_keys(entry, spread->layout, (void *)group->key->str);
			set_histogram(entry, spread, group->values);
		}
	}
	json_print(document);
}
