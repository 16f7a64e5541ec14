#include "report/sort_key.h"

#include "base/append.h"
#include "base/error.h"
#include "base/similar.h"
#include "perfdata/typed_event.h"
#include "perfdata/value_names.h"
#include "report/packed_field.h"
#include "report/script_line.h"

/* In the order of enum sort_kind. */
static const struct {
	const char *name, *title;
} kinds[] = {
	{ "comm", "Command" },	    { "pid", "    Pid:Command" }, { "tid", "    Tid:Command" },
	{ "dso", "Shared Object" }, { "symbol", "Symbol" },	  { "parent", "Parent symbol" },
	{ "cpu", "CPU" },	    { "srcline", "Source:Line" }, { "trace", "Trace output" },
};

static enum sort_kind kind_named(const char *name)
{
	name = g_str_equal(name, "sym") ? "symbol" : g_str_equal(name, "tgid") ? "pid" : name;
	enum sort_kind kind = 0;
	while (kind < SORT_FIELD && !g_str_equal(kinds[kind].name, name))
		kind++;
	return kind;
}

/* A name may be EVENT.FIELD. The part of a whole value has dots too, and comes first. */
static const char *drop_event_name(const struct recorded_event *event, const char *name)
{
	const char *owners[] = { event->name, event->tracepoint->name, "" };
	for (size_t i = 0; !tracepoint_field(event->tracepoint, name) && i < G_N_ELEMENTS(owners);
	     i++)
		if (g_str_has_prefix(name, owners[i]) && name[strlen(owners[i])] == '.')
			return name + strlen(owners[i]) + 1;
	return name;
}

const struct trace_field *event_field_named(const struct recorded_event *event, const char *name)
{
	const struct trace_field *field =
		event->tracepoint
			? tracepoint_field(event->tracepoint, drop_event_name(event, name))
			: NULL;
	return field && !trace_field_is_hidden(field) ? field : NULL;
}

static const struct trace_field *event_whole_named(const struct recorded_event *event,
						   const char *name)
{
	return event->tracepoint ? tracepoint_whole(event->tracepoint, drop_event_name(event, name),
						    (struct bytes){ 0 })
				 : NULL;
}

static bool event_has_value(const struct recorded_event *event, const char *name)
{
	return event_field_named(event, name) || event_whole_named(event, name);
}

unsigned sort_order_count_fields(const struct sort_order *order, const struct recorded_event *event)
{
	unsigned count = 0;
	for (char **name = order->names; *name; name++)
		count += kind_named(*name) == SORT_FIELD && event_has_value(event, *name);
	return count;
}

bool refuse_field(const GPtrArray *events, const char *name, bool as_key, GError **error)
{
	struct similar similar = similar_start(name);
	g_autoptr(GPtrArray) fields = g_ptr_array_new();
	g_autoptr(GString) keys = g_string_new(NULL);
	for (size_t i = 0; as_key && i < G_N_ELEMENTS(kinds); i++) {
		similar_offer(&similar, kinds[i].name);
		g_string_append_printf(keys, "%s%s", i ? ", " : "", kinds[i].name);
	}
	for (guint i = 0; i < events->len; i++) {
		const struct tracepoint *format =
			((struct recorded_event *)events->pdata[i])->tracepoint;
		for (unsigned n = format ? format->common_count : 0;
		     format && n < format->field_count; n++) {
			const char *field = format->fields[n].name;
			if (g_str_has_prefix(field, "__") ||
			    trace_field_is_hidden(&format->fields[n]) ||
			    g_ptr_array_find_with_equal_func(fields, field, g_str_equal, NULL))
				continue;
			g_ptr_array_add(fields, (char *)field);
			similar_offer(&similar, field);
		}
	}
	error_set(error, as_key ? ERROR_USAGE : ERROR_NOT_FOUND, "there is no %sfield '%s'",
		  as_key ? "sort key or " : "", name);
	similar_hint(&similar, "", error);
	if (as_key)
		error_hint(error, "The keys are: %s", keys->str);
	g_autofree char *list = text_list(fields, 20);
	return fields->len && error_hint(error, "The recording's fields are: %s", list);
}

bool sort_order_check(const struct sort_order *order, const GPtrArray *events, GError **error)
{
	if (g_strv_length(order->names) > SORT_KEYS_MOST)
		return error_set(error, ERROR_LIMIT, "there can be at most %d sort keys",
				 SORT_KEYS_MOST);
	for (char **name = order->names; *name; name++) {
		enum sort_kind kind = kind_named(*name);
		bool found = kind != SORT_FIELD && kind != SORT_CPU && kind != SORT_TRACE;
		for (guint i = 0; !found && i < events->len; i++) {
			const struct recorded_event *event = events->pdata[i];
			found = kind == SORT_CPU     ? event->attr.sample_type & PERF_SAMPLE_CPU
				: kind == SORT_TRACE ? event->attr.type == PERF_TYPE_TRACEPOINT
						     : event_has_value(event, *name);
		}
		if (!found && kind == SORT_FIELD)
			return refuse_field(events, *name, true, error);
		if (!found)
			return error_set(error, ERROR_UNSUPPORTED,
					 "cannot sort by %s, which the samples do not carry",
					 *name);
	}
	return true;
}

key_layout *key_layout_new(const struct sort_order *order, const struct recorded_event *event)
{
	key_layout *layout = g_new0(key_layout, 1);
	layout->tracepoint = event->tracepoint;
	layout->parent = order->parent;
	layout->parents = g_hash_table_new(NULL, NULL);
	for (char **name = order->names; *name; name++) {
		struct column column = { kind_named(*name) };
		if (column.kind != SORT_FIELD) {
			column.name = kinds[column.kind].name;
			column.title = kinds[column.kind].title;
		} else if (event_has_value(event, *name)) {
			column.name = *name;
			column.title = drop_event_name(event, *name);
			if (event_whole_named(event, *name))
				column.kind = SORT_WHOLE;
			else
				column.field = event_field_named(event, *name);
		}
		if (!column.name ||
		    (column.kind == SORT_TRACE && event->attr.type != PERF_TYPE_TRACEPOINT))
			continue;
		if (column.field && tracepoint_spells(event->tracepoint, column.field))
			column.spellings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		column.offset = layout->fixed_size;
		if (column.kind != SORT_TRACE)
			layout->fixed_size +=
				column.field ? sizeof(struct packed_field) : sizeof(uint64_t);
		layout->kinds |= 1U << column.kind;
		layout->columns[layout->count++] = column;
	}
	return layout;
}

void key_layout_free(key_layout *layout)
{
	for (unsigned i = 0; i < layout->count; i++)
		g_clear_pointer(&layout->columns[i].spellings, g_hash_table_unref);
	g_hash_table_unref(layout->parents);
	g_free(layout);
}

bool key_layout_has(const key_layout *layout, enum sort_kind kind)
{
	return layout->kinds >> kind & 1;
}

static const struct function *find_parent(key_layout *layout, struct hit *hit)
{
	const struct stack *stack = hit_stack(hit);
	for (unsigned i = 0; i < stack->depth; i++) {
		const struct function *function = stack->frames[i].function;
		void *matches = NULL;
		if (function &&
		    !g_hash_table_lookup_extended(layout->parents, function, NULL, &matches)) {
			matches = GINT_TO_POINTER(
				g_regex_match(layout->parent, function->name, 0, NULL));
			g_hash_table_insert(layout->parents, (void *)function, matches);
		}
		if (matches)
			return function;
	}
	return NULL;
}

/*
 * A key starts with a slot for each column. That of a field is a struct packed_field. The others
 * point to what the replay keeps one copy of, such as a function or a thread's name. Then come the
 * text of SORT_TRACE with its NUL, and what the fields need. The slot of a SORT_WHOLE says how far
 * into the key its two texts start.
 */
static const void *slot_of(const struct column *column, const packed_key *key)
{
	return (const char *)key + column->offset;
}

static const void *get_pointer(const struct column *column, const packed_key *key)
{
	return GSIZE_TO_POINTER(*(const uint64_t *)slot_of(column, key));
}

static void set_pointer(const struct column *column, void *key, const void *pointer)
{
	*(uint64_t *)((char *)key + column->offset) = GPOINTER_TO_SIZE(pointer);
}

static const void *find_pointer(key_layout *layout, enum sort_kind kind, struct hit *hit)
{
	switch (kind) {
	case SORT_COMM:
		return hit->thread->comm;
	case SORT_PID:
		return hit->thread->leader;
	case SORT_TID:
		return hit->thread;
	case SORT_DSO:
		return hit_frame(hit)->binary;
	case SORT_SYMBOL:
		return frame_function(hit_frame(hit));
	case SORT_PARENT:
		return find_parent(layout, hit);
	case SORT_CPU:
		return GINT_TO_POINTER(hit->sample.cpu);
	default:
		return frame_line_or_place(hit_frame(hit));
	}
}

static void learn_spelling(const struct column *column, const struct hit *hit)
{
	struct datum value = trace_field_read(column->field, hit->sample.raw, 0);
	void *number = GSIZE_TO_POINTER(value.number);
	if (datum_is_read(&value) && !g_hash_table_contains(column->spellings, number))
		g_hash_table_insert(
			column->spellings, number,
			tracepoint_spell(hit->event->tracepoint, column->field, hit->sample.raw));
}

static void append_trace(const struct hit *hit, GString *out)
{
	const struct tracepoint *format = hit->event->tracepoint;
	if (format && format->schema && hit->sample.raw.size)
		typed_event_print_untimed(format, hit->sample.raw, out);
	else
		hit_print_trace(hit, out);
	append_bytes(out, "", 1);
}

static json_object *convert_part(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *path,
				 const struct datum *value)
{
	return datum_to_json(value);
}

static void ignore_cut(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *path)
{
}

static void append_whole(const struct column *column, const struct hit *hit, GString *out)
{
	const struct tracepoint *format = hit->event->tracepoint;
	struct recorded_parts parts = { tracepoint_whole(format, column->title, hit->sample.raw),
					hit->sample.raw };
	struct whole value = trace_field_whole(format, &parts);
	whole_print(&value, 0, out);
	append_bytes(out, "", 1);
	g_autoptr(json_object) nested =
		whole_to_json(&value, &(struct whole_json_sink){ convert_part, NULL, ignore_cut });
	append_text(out, json_object_to_json_string_ext(nested, JSON_C_TO_STRING_NOSLASHESCAPE));
	append_bytes(out, "", 1);
}

void key_append(key_layout *layout, struct hit *hit, GString *out)
{
	size_t start = out->len;
	append_room(out, layout->fixed_size);
	if (key_layout_has(layout, SORT_TRACE))
		append_trace(hit, out);
	for (const struct column *column = layout->columns;
	     column < layout->columns + layout->count; column++) {
		if (column->field) {
			packed_field_store(column->field, hit->sample.raw, out,
					   start + column->offset);
		} else if (column->kind == SORT_WHOLE) {
			set_pointer(column, out->str + start, GSIZE_TO_POINTER(out->len - start));
			append_whole(column, hit, out);
		} else if (column->kind != SORT_TRACE) {
			set_pointer(column, out->str + start,
				    find_pointer(layout, column->kind, hit));
		}
		if (column->spellings)
			learn_spelling(column, hit);
	}
	append_repeated(out, '\0', (long)(-out->len % sizeof(uint64_t)));
}

void key_move(const key_layout *layout, packed_key *key, const struct function *function,
	      const char *line)
{
	for (const struct column *column = layout->columns;
	     column < layout->columns + layout->count; column++) {
		if (column->kind == SORT_DSO)
			set_pointer(column, key, function->binary);
		else if (column->kind == SORT_SYMBOL)
			set_pointer(column, key, function);
		else if (column->kind == SORT_SRCLINE)
			set_pointer(column, key, line);
	}
}

const struct function *key_function(const struct column *column, const packed_key *key)
{
	return get_pointer(column, key);
}

int key_id(const struct column *column, const packed_key *key)
{
	const void *pointer = get_pointer(column, key);
	return column->kind == SORT_CPU ? GPOINTER_TO_INT(pointer)
					: ((const struct thread *)pointer)->tid;
}

bool key_datum(const struct column *column, const packed_key *key, struct datum *value)
{
	const struct packed_field *packed = slot_of(column, key);
	if (!packed_field_is_array(column->field, packed)) {
		*value = packed_field_read(column->field, packed, 0);
		return true;
	}
	static const struct value_type nameless = { .kind = VALUE_TEXT };
	*value = (struct datum){ &nameless };
	for (size_t i = 0; i < packed_field_count(column->field, packed); i++)
		value->state = MAX(value->state, packed_field_read(column->field, packed, i).state);
	return false;
}

/* The text of a column that is one; NULL for a field or a number. */
static const char *name_of(const key_layout *layout, const struct column *column,
			   const packed_key *key)
{
	const struct binary *binary;
	switch (column->kind) {
	case SORT_TRACE:
		return (const char *)key + layout->fixed_size;
	case SORT_WHOLE:
		return (const char *)key + GPOINTER_TO_SIZE(get_pointer(column, key));
	case SORT_COMM:
	case SORT_SRCLINE:
		return get_pointer(column, key);
	case SORT_DSO:
		binary = get_pointer(column, key);
		return binary->set->options->full_paths ? binary->name : binary->short_name;
	case SORT_SYMBOL:
	case SORT_PARENT:
		return key_function(column, key) ? key_function(column, key)->name : "[other]";
	default:
		return NULL;
	}
}

const char *key_whole_json(const key_layout *layout, const struct column *column,
			   const packed_key *key)
{
	const char *text = name_of(layout, column, key);
	return text + strlen(text) + 1;
}

static int compare_column(const key_layout *layout, const struct column *column,
			  const packed_key *left, const packed_key *right)
{
	if (column->field)
		return packed_field_compare(column->field, slot_of(column, left),
					    slot_of(column, right));
	const char *name = name_of(layout, column, left);
	if (name)
		return strcmp(name, name_of(layout, column, right));
	unsigned a = (unsigned)key_id(column, left);
	unsigned b = (unsigned)key_id(column, right);
	return (a > b) - (a < b);
}

int key_compare(const key_layout *layout, const packed_key *left, const packed_key *right)
{
	int order = 0;
	for (unsigned i = 0; !order && i < layout->count; i++)
		order = compare_column(layout, &layout->columns[i], left, right);
	return order;
}

static void print_symbol(const struct function *function, GString *out)
{
	append_text(out, function->binary->in_kernel ? "[k] " : "[.] ");
	if (function->is_nameless)
		g_string_append_printf(out, "0x%016" G_GINT64_MODIFIER "x", function->address);
	else
		append_text(out, function->name);
	if (function->is_inlined)
		append_text(out, INLINED_MARK);
}

/* An event without a schema is shown as perf shows it: a probe's string is in plain quotes. */
static void print_untyped(const key_layout *layout, const struct column *column,
			  const struct datum *value, bool bare, GString *out)
{
	bool is_read = datum_is_read(value);
	const char *word =
		column->spellings && is_read
			? g_hash_table_lookup(column->spellings, GSIZE_TO_POINTER(value->number))
			: NULL;
	if (word) {
		append_text(out, word);
		return;
	}
	bool is_quoted = !bare && is_read && layout->tracepoint->is_probe &&
			 value->type->kind == VALUE_TEXT && !column->field->is_array;
	append_repeated(out, '"', is_quoted);
	datum_print(value, DATUM_UNQUOTED, NULL, out);
	append_repeated(out, '"', is_quoted);
}

static void print_field(const key_layout *layout, const struct column *column,
			const packed_key *key, bool bare, GString *out)
{
	const struct packed_field *packed = slot_of(column, key);
	bool is_array = packed_field_is_array(column->field, packed);
	append_repeated(out, '{', is_array);
	for (size_t i = 0; i < packed_field_count(column->field, packed); i++) {
		struct datum value = packed_field_read(column->field, packed, i);
		append_repeated(out, ',', i > 0);
		if (layout->tracepoint->schema)
			datum_print(&value, bare ? DATUM_UNQUOTED : 0, layout->tracepoint->symbols,
				    out);
		else
			print_untyped(layout, column, &value, bare, out);
	}
	append_repeated(out, '}', is_array);
}

void key_print(const key_layout *layout, const struct column *column, const packed_key *key,
	       bool bare, GString *out)
{
	const char *name = name_of(layout, column, key);
	if (column->kind == SORT_SYMBOL) {
		print_symbol(key_function(column, key), out);
	} else if (name) {
		append_text(out, name);
	} else if (column->field) {
		print_field(layout, column, key, bare, out);
	} else if (column->kind == SORT_CPU) {
		g_string_append_printf(out, "%03d", key_id(column, key));
	} else {
		const struct thread *thread = get_pointer(column, key);
		g_string_append_printf(out, "%*d:%s", bare ? 0 : 7, thread->tid, thread->comm);
	}
}
