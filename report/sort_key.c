#include "report/sort_key.h"

#include "base/append.h"
#include "base/error.h"
#include "base/similar.h"
#include "perfdata/value_names.h"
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

const struct trace_field *event_field_named(const struct recorded_event *event, const char *name)
{
	const char *dot = strrchr(name, '.');
	g_autofree char *owner = g_strndup(name, dot ? (size_t)(dot - name) : 0);
	if (!event->tracepoint || (*owner && !g_str_equal(owner, event->name) &&
				   !g_str_equal(owner, event->tracepoint->name)))
		return NULL;
	return tracepoint_field(event->tracepoint, dot ? dot + 1 : name);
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
						     : event_field_named(event, *name) != NULL;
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
	unsigned text_count = 0;
	layout->is_probe = event->tracepoint && event->tracepoint->is_probe;
	layout->parent = order->parent;
	layout->parents = g_hash_table_new(NULL, NULL);
	for (char **name = order->names; *name; name++) {
		struct column column = { kind_named(*name) };
		if (column.kind != SORT_FIELD) {
			column.name = kinds[column.kind].name;
			column.title = kinds[column.kind].title;
		} else if ((column.field = event_field_named(event, *name))) {
			column.name = *name;
			column.title = strrchr(*name, '.') ? strrchr(*name, '.') + 1 : *name;
		}
		if (!column.name ||
		    (column.kind == SORT_TRACE && event->attr.type != PERF_TYPE_TRACEPOINT))
			continue;
		column.is_text = column.kind == SORT_TRACE ||
				 (column.field &&
				  (trace_field_is_text(column.field) || column.field->is_array));
		if (column.field && tracepoint_spells(event->tracepoint, column.field))
			column.spellings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		column.place = column.is_text ? text_count++ : layout->word_count++;
		/* A number has a second word, which says whether the sample held it. */
		layout->word_count += column.field && !column.is_text;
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

static void set_word(key_layout *layout, const struct column *column, struct hit *hit,
		     union key_word *word)
{
	word->number = 0;
	if (column->kind == SORT_COMM) {
		word->text = hit->thread->comm;
	} else if (column->kind == SORT_PID || column->kind == SORT_TID) {
		word->thread = column->kind == SORT_PID ? hit->thread->leader : hit->thread;
	} else if (column->kind == SORT_DSO) {
		word->binary = hit_frame(hit)->binary;
	} else if (column->kind == SORT_SYMBOL) {
		word->function = frame_function(hit_frame(hit));
	} else if (column->kind == SORT_PARENT) {
		word->function = find_parent(layout, hit);
	} else if (column->kind == SORT_CPU) {
		word->number = (uint64_t)hit->sample.cpu;
	} else if (column->kind == SORT_SRCLINE) {
		word->text = frame_line_or_place(hit_frame(hit));
	} else {
		struct datum value = trace_field_read(column->field, hit->sample.raw, 0);
		word[0].number = value.number;
		word[1].number = value.state;
		void *number = GSIZE_TO_POINTER(value.number);
		if (column->spellings && value.state == DATUM_READ &&
		    value.type->kind != VALUE_TEXT &&
		    !g_hash_table_contains(column->spellings, number))
			g_hash_table_insert(column->spellings, number,
					    tracepoint_spell(hit->event->tracepoint, column->field,
							     hit->sample.raw));
	}
}

static void append_field(const struct trace_field *field, struct bytes raw, GString *out)
{
	struct datum value = trace_field_read(field, raw, 0);
	if (field->is_array || !datum_is_read(&value) || value.type->kind != VALUE_TEXT) {
		trace_field_print(field, raw, out);
		return;
	}
	append_text(out, "\"");
	append_printable(out, (const char *)value.text.data, value.text.size);
	append_text(out, "\"");
}

void key_append(key_layout *layout, struct hit *hit, GString *out)
{
	size_t start = out->len;
	append_room(out, layout->word_count * sizeof(union key_word));
	for (const struct column *column = layout->columns;
	     column < layout->columns + layout->count; column++) {
		if (!column->is_text) {
			set_word(layout, column, hit,
				 (union key_word *)(out->str + start) + column->place);
			continue;
		}
		if (column->field)
			append_field(column->field, hit->sample.raw, out);
		else
			hit_print_trace(hit, out);
		append_bytes(out, "", 1);
	}
	append_repeated(out, '\0', (long)(-out->len % sizeof(union key_word)));
}

void key_move(const key_layout *layout, union key_word *key, const struct function *function,
	      const char *line)
{
	for (const struct column *column = layout->columns;
	     column < layout->columns + layout->count; column++) {
		if (column->kind == SORT_DSO)
			key[column->place].binary = function->binary;
		else if (column->kind == SORT_SYMBOL)
			key[column->place].function = function;
		else if (column->kind == SORT_SRCLINE)
			key[column->place].text = line;
	}
}

const char *key_text(const key_layout *layout, const struct column *column,
		     const union key_word *key)
{
	const char *text = (const char *)(key + layout->word_count);
	for (unsigned i = 0; i < column->place; i++)
		text += strlen(text) + 1;
	return text;
}

struct datum key_number(const struct column *column, const union key_word *key)
{
	return (struct datum){ &column->field->value, key[column->place + 1].number,
			       key[column->place].number };
}

/* The text of a column that is ordered by one; NULL for those that are numbers. */
static const char *name_of(const key_layout *layout, const struct column *column,
			   const union key_word *key)
{
	if (column->is_text)
		return key_text(layout, column, key);
	union key_word word = key[column->place];
	switch (column->kind) {
	case SORT_COMM:
	case SORT_SRCLINE:
		return word.text;
	case SORT_DSO:
		return word.binary->set->options->full_paths ? word.binary->name
							     : word.binary->short_name;
	case SORT_SYMBOL:
	case SORT_PARENT:
		return word.function ? word.function->name : "[other]";
	default:
		return NULL;
	}
}

static uint64_t rank_of(const struct column *column, const union key_word *key)
{
	union key_word word = key[column->place];
	if (column->kind == SORT_PID || column->kind == SORT_TID)
		return (uint32_t)word.thread->tid;
	return column->field && column->field->value.is_signed ? word.number ^ UINT64_C(1) << 63
							       : word.number;
}

int key_compare(const key_layout *layout, const union key_word *left, const union key_word *right)
{
	int order = 0;
	for (unsigned i = 0; !order && i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		const char *name = name_of(layout, column, left);
		if (name) {
			order = strcmp(name, name_of(layout, column, right));
		} else {
			uint64_t a = rank_of(column, left);
			uint64_t b = rank_of(column, right);
			order = (a > b) - (a < b);
		}
	}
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

static void print_number(const struct column *column, struct datum value, GString *out)
{
	const char *word =
		column->spellings && value.state == DATUM_READ && value.type->kind != VALUE_TEXT
			? g_hash_table_lookup(column->spellings, GSIZE_TO_POINTER(value.number))
			: NULL;
	if (word)
		append_text(out, word);
	else
		datum_print(&value, DATUM_UNQUOTED, NULL, out);
}

void key_print(const key_layout *layout, const struct column *column, const union key_word *key,
	       bool bare, GString *out)
{
	const char *name = name_of(layout, column, key);
	if (column->kind == SORT_SYMBOL) {
		print_symbol(key[column->place].function, out);
	} else if (name && column->field && *name == '"' && (bare || !layout->is_probe)) {
		append_bytes(out, name + 1, strlen(name) - 2);
	} else if (name) {
		append_text(out, name);
	} else if (column->field) {
		print_number(column, key_number(column, key), out);
	} else if (column->kind == SORT_CPU) {
		g_string_append_printf(out, "%03d", (int)key[column->place].number);
	} else {
		const struct thread *thread = key[column->place].thread;
		g_string_append_printf(out, "%*d:%s", bare ? 0 : 7, thread->tid, thread->comm);
	}
}
