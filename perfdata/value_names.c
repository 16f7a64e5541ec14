#include "perfdata/value_names.h"

#include <event-parse.h>

#include "perfdata/print_library.h"

/* The field that an expression such as `(long)REC->state & 7` is about. */
static const char *field_of(const struct tep_print_arg *argument)
{
	while (argument && argument->type != TEP_PRINT_FIELD)
		argument = argument->type == TEP_PRINT_TYPE ? argument->typecast.item
			   : argument->type == TEP_PRINT_OP ? argument->op.left
							    : NULL;
	return argument ? argument->field.name : NULL;
}

static void add_names(GArray *names, const char *field, const char *delimiter,
		      const struct tep_print_flag_sym *entry)
{
	for (; field && entry; entry = entry->next) {
		char *end = NULL;
		struct value_name name = { field, delimiter, strtoull(entry->value, &end, 0),
					   entry->str };
		if (end != entry->value)
			g_array_append_val(names, name);
	}
}

static void collect(GArray *names, const struct tep_print_arg *argument)
{
	if (!argument)
		return;
	if (argument->type == TEP_PRINT_FLAGS) {
		add_names(names, field_of(argument->flags.field),
			  argument->flags.delim ? argument->flags.delim : "",
			  argument->flags.flags);
	} else if (argument->type == TEP_PRINT_SYMBOL) {
		add_names(names, field_of(argument->symbol.field), NULL, argument->symbol.symbols);
	} else if (argument->type == TEP_PRINT_OP) {
		collect(names, argument->op.left);
		collect(names, argument->op.right);
	}
}

static void add_enumerators(GArray *names, const struct field *typed)
{
	const GArray *enumerators = typed->type.enumerators;
	for (guint i = 0; enumerators && i < enumerators->len; i++) {
		const struct enumerator *known = &g_array_index(enumerators, struct enumerator, i);
		struct value_name name = { typed->name, NULL, known->value, known->name,
					   typed->type.is_signed };
		g_array_append_val(names, name);
	}
}

GArray *tracepoint_value_names(const struct tracepoint *tracepoint)
{
	GArray *names = g_array_new(false, false, sizeof(struct value_name));
	if (tracepoint->schema) {
		for (guint i = 0; i < tracepoint->schema->fields->len; i++)
			add_enumerators(names, schema_field(tracepoint->schema, i));
		return names;
	}
	const struct tep_event *event = print_library_event(tracepoint->library, tracepoint);
	for (const struct tep_print_arg *argument = event ? event->print_fmt.args : NULL; argument;
	     argument = argument->next)
		collect(names, argument);
	return names;
}

/* What follows "NAME=" at the start of a word of @text. */
static const char *find_value(const char *text, const char *name)
{
	for (const char *at = text; *name && (at = strstr(at, name)); at++)
		if ((at == text || strchr(" \"[(", at[-1])) && at[strlen(name)] == '=')
			return at + strlen(name) + 1;
	return NULL;
}

bool tracepoint_spells(const struct tracepoint *tracepoint, const struct trace_field *field)
{
	const char *shown = find_value(tracepoint->format, field->name);
	return shown && !tracepoint->schema && !trace_field_is_text(field) && !field->is_array &&
	       (g_str_has_prefix(shown, "%s") || !g_ascii_strncasecmp(shown, "%ps", 3));
}

char *tracepoint_spell(const struct tracepoint *tracepoint, const struct trace_field *field,
		       struct bytes raw)
{
	/* A traced text could hold "NAME=" too, so the event is printed without its texts. */
	g_autofree uint8_t *copy = g_memdup2(raw.data, raw.size);
	for (unsigned i = 0; i < tracepoint->field_count; i++) {
		struct bytes text = trace_field_bytes(&tracepoint->fields[i], raw);
		if (trace_field_is_text(&tracepoint->fields[i]) && text.size)
			copy[text.data - raw.data] = '\0';
	}
	g_autoptr(GString) line = g_string_new(NULL);
	tracepoint_print(tracepoint, (struct bytes){ copy, raw.size }, line);
	const char *word = find_value(line->str, field->name);
	size_t length = word ? strcspn(word, " ]),") : 0;
	return length ? g_strndup(word, length) : NULL;
}
