#include "perfdata/typed_print.h"

#include "base/append.h"
#include "perfdata/typed_layout.h"

enum {
	NS_PER_US = 1000
};

static void append_duration(GString *out, uint64_t nanoseconds)
{
	static const char *const units[] = { " us>", " ms>", " s>" };
	size_t unit = 0;
	for (; nanoseconds >= G_USEC_PER_SEC && unit + 1 < G_N_ELEMENTS(units); unit++)
		nanoseconds /= NS_PER_US;
	append_text(out, " <");
	append_unsigned(out, nanoseconds / NS_PER_US, 0);
	g_string_append_c(out, '.');
	append_zero_padded(out, nanoseconds % NS_PER_US, 3);
	append_text(out, units[unit]);
}

static void append_tail_call(GString *out, const struct schema_site *site)
{
	append_text(out, " <left by a tail call");
	if (site && site->callee) {
		append_text(out, " to ");
		append_printable(out, site->callee, strlen(site->callee));
	}
	g_string_append_c(out, '>');
}

static void append_ending(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	const struct trace_field *field = tracepoint->by_role[FIELD_ROLE_DURATION];
	struct datum duration = field ? trace_field_read(field, raw, 0) : (struct datum){ 0 };
	if (field && datum_is_read(&duration))
		append_duration(out, duration.number);
	else if (field)
		append_text(out, " <entry unseen>");
	else if (tracepoint->schema->kind == SCHEMA_TAIL_CALL)
		append_tail_call(out, typed_event_site(tracepoint, raw));
}

/* As the kernel's own print format would, but for a value that was not read. */
static void append_as_perf(const struct datum *value, const struct symbol_hook *symbols,
			   GString *out)
{
	enum value_kind kind = datum_is_read(value) ? value->type->kind : VALUE_INTEGER;
	g_autofree char *symbol = kind == VALUE_SYMBOL ? datum_name(value, symbols) : NULL;
	const char *quote = kind == VALUE_TEXT ? "\"" : kind == VALUE_CHARACTER ? "'" : "";
	append_text(out, quote);
	if (symbol)
		append_printable(out, symbol, strlen(symbol));
	else if (kind == VALUE_CHARACTER)
		append_printable(out, &(char){ (char)value->number }, 1);
	else
		datum_print(value, DATUM_UNQUOTED | DATUM_UNLABELED, NULL, out);
	append_text(out, symbol && !strchr(symbol, '+') ? "+0x0" : quote);
}

static void append_field(const struct tracepoint *tracepoint, const struct trace_field *field,
			 struct bytes raw, GString *out)
{
	bool has_elements = trace_field_has_elements(field, raw);
	size_t count = has_elements ? trace_field_count(field, raw) : 1;
	for (size_t i = 0; i < count; i++) {
		struct datum value = trace_field_read(field, raw, i);
		if (value.state == DATUM_ABSENT)
			return;
		if (!i) {
			g_string_append_c(out, ' ');
			append_printable(out, field->name, strlen(field->name));
			g_string_append_c(out, '=');
		}
		if (has_elements)
			g_string_append_c(out, i ? ',' : '{');
		if (tracepoint->schema->keeps_perf_text)
			append_as_perf(&value, tracepoint->symbols, out);
		else
			datum_print(&value, 0, tracepoint->symbols, out);
	}
	if (has_elements && count)
		g_string_append_c(out, '}');
}

static void append_whole(const struct tracepoint *tracepoint, struct recorded_parts parts,
			 unsigned width, GString *out)
{
	if (parts.first->source->part || trace_field_is_absent(parts.first, parts.raw))
		return;
	struct whole value = trace_field_whole(tracepoint, &parts);
	g_string_append_printf(out, " %s=", shape_name(value.shape));
	whole_print(&value, width, out);
}

static void append_values(const struct tracepoint *tracepoint, struct bytes raw, bool is_timed,
			  unsigned width, GString *out)
{
	for (unsigned i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		if (trace_field_shape(field))
			append_whole(tracepoint, (struct recorded_parts){ field, raw }, width, out);
		else if (field->role == FIELD_ROLE_VALUE)
			append_field(tracepoint, field, raw, out);
	}
	if (!tracepoint->schema->keeps_perf_text &&
	    (is_timed || !tracepoint->by_role[FIELD_ROLE_DURATION]))
		append_ending(tracepoint, raw, out);
}

static void append_addresses(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	const struct trace_field *address = &tracepoint->fields[tracepoint->common_count];
	g_string_append_c(out, '(');
	append_hex(out, trace_field_read(address, raw, 0).number, 0);
	if (tracepoint->schema->is_return_probe) {
		append_text(out, " <- ");
		append_hex(out, trace_field_read(address + 1, raw, 0).number, 0);
	}
	g_string_append_c(out, ')');
}

void typed_event_print_values(const struct tracepoint *tracepoint, struct bytes raw, unsigned width,
			      GString *out)
{
	append_values(tracepoint, raw, true, width, out);
}

void typed_event_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	append_addresses(tracepoint, raw, out);
	append_values(tracepoint, raw, true, 0, out);
}

void typed_event_print_untimed(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	append_addresses(tracepoint, raw, out);
	append_values(tracepoint, raw, false, 0, out);
}
