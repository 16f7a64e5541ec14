#include "perfdata/print_plan.h"

#include <stdlib.h>

#include "perfdata/put.h"

enum conversion {
	CONVERT_NOTHING,
	CONVERT_DECIMAL,
	CONVERT_HEX,
	CONVERT_CHARACTER,
	CONVERT_SYMBOL,
	CONVERT_QUOTED,
};

struct step {
	GString *before;
	enum conversion conversion;
	struct trace_field field;
	size_t index;
	bool is_numeric; /* It shows the first number of its field, as a number. */
};

struct print_plan {
	GArray *steps; /* The last has no conversion. */
	const struct symbol_hook *hook;
	size_t room; /* Enough for the text of the steps, and a number in each. */
};

static bool skip(const char **text, const char *prefix)
{
	size_t length = strlen(prefix);
	if (strncmp(*text, prefix, length) != 0)
		return false;
	*text += length;
	return true;
}

static enum conversion take_conversion(const char **format)
{
	static const struct {
		const char *text;
		enum conversion conversion;
	} known[] = {
		{ "\\\"%s\\\"", CONVERT_QUOTED }, { "%d", CONVERT_DECIMAL },
		{ "%u", CONVERT_DECIMAL },	  { "%Ld", CONVERT_DECIMAL },
		{ "%Lu", CONVERT_DECIMAL },	  { "%x", CONVERT_HEX },
		{ "%lx", CONVERT_HEX },		  { "%Lx", CONVERT_HEX },
		{ "%llx", CONVERT_HEX },	  { "%c", CONVERT_CHARACTER },
		{ "%pS", CONVERT_SYMBOL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (skip(format, known[i].text))
			return known[i].conversion;
	return CONVERT_NOTHING;
}

/* One of REC->NAME and __get_str(NAME), where NAME may have an index. */
static bool take_argument(struct tracepoint *tracepoint, const char **arguments, struct step *step)
{
	if (!skip(arguments, ", REC->") && !skip(arguments, ", __get_str("))
		return false;
	g_autofree char *name = g_strndup(*arguments, strcspn(*arguments, "[),\n"));
	*arguments += strlen(name);
	if (**arguments == '[')
		step->index = (uint16_t)strtoul(*arguments + 1, NULL, 10);
	*arguments += strcspn(*arguments, ",");

	const struct trace_field *field = tracepoint_field(tracepoint, name);
	if (!field)
		return false;
	if (step->conversion == CONVERT_HEX || step->conversion == CONVERT_SYMBOL)
		tracepoint->fields[field - tracepoint->fields].value.kind = VALUE_HEX;
	step->field = *field;
	/* An array of char is one text to other readers, but characters here. */
	if (step->conversion == CONVERT_CHARACTER)
		step->field.value.kind = VALUE_CHARACTER;
	step->is_numeric = !step->index &&
			   (step->conversion == CONVERT_DECIMAL || step->conversion == CONVERT_HEX);
	return true;
}

static void clear_step(void *step)
{
	g_string_free(((struct step *)step)->before, true);
}

static struct step *add_step(print_plan *plan)
{
	g_array_append_val(plan->steps,
			   ((struct step){ .before = g_string_sized_new(PUT_SPARE_BYTES) }));
	return &g_array_index(plan->steps, struct step, plan->steps->len - 1);
}

print_plan *print_plan_new(struct tracepoint *tracepoint, const char *text,
			   const struct symbol_hook *hook)
{
	const char *end = strrchr(text, '"');
	if (*text != '"' || end == text)
		return NULL;
	g_autoptr(print_plan) plan = g_new(print_plan, 1);
	*plan = (print_plan){ g_array_new(false, false, sizeof(struct step)), hook };
	g_array_set_clear_func(plan->steps, clear_step);

	const char *arguments = end + 1;
	struct step *step = add_step(plan);
	for (const char *format = text + 1; format < end;) {
		step->conversion = take_conversion(&format);
		if (step->conversion) {
			if (!take_argument(tracepoint, &arguments, step))
				return NULL;
			step = add_step(plan);
		} else if (*format == '%' || *format == '\\' || !g_ascii_isprint(*format)) {
			return NULL;
		} else {
			g_string_append_c(step->before, *format++);
		}
	}
	plan->room = (size_t)(end - text) + plan->steps->len * PUT_NUMBER_BYTES;
	return g_steal_pointer(&plan);
}

void print_plan_free(print_plan *plan)
{
	if (!plan)
		return;
	g_array_unref(plan->steps);
	g_free(plan);
}

static void print_symbol(const struct symbol_hook *hook, uint64_t address, GString *out)
{
	uint64_t start = 0;
	const char *name = hook->resolve ? hook->resolve(hook->data, address, &start) : NULL;
	if (name) {
		append_printable(out, name, strlen(name));
		g_string_append_c(out, '+');
	}
	append_text(out, "0x");
	append_hex(out, name ? address - start : address, 0);
}

static inline char *put_number(char *at, const struct step *step, uint64_t number)
{
	if (step->conversion == CONVERT_HEX)
		return put_hex(at, number & (UINT64_MAX >> (64 - step->field.element_size * 8)));
	if (step->field.value.is_signed && (int64_t)number < 0) {
		*at++ = '-';
		number = -number;
	}
	return put_decimal(at, number);
}

static void print_quoted(struct bytes text, GString *out)
{
	append_text(out, "\"");
	append_printable(out, (const char *)text.data, text.size);
	append_text(out, "\"");
}

static void print_value(const print_plan *plan, const struct step *step, struct bytes raw,
			GString *out)
{
	struct datum value = trace_field_read(&step->field, raw, step->index);
	if (!datum_is_read(&value)) {
		datum_print(&value, 0, NULL, out);
	} else if (trace_field_is_text(&step->field)) {
		print_quoted(value.text, out);
	} else if (step->conversion == CONVERT_CHARACTER) {
		append_printable(out, &(char){ (char)value.number }, 1);
	} else if (step->conversion == CONVERT_SYMBOL) {
		print_symbol(plan->hook, value.number, out);
	} else {
		put_end(out, put_number(put_start(out, PUT_NUMBER_BYTES), step, value.number));
	}
}

void print_plan_run(const print_plan *plan, struct bytes raw, GString *out)
{
	const struct step *step = (const void *)plan->steps->data;
	for (char *at = put_start(out, plan->room);; step++) {
		at = put_padded_bytes(at, step->before->str, step->before->len);
		uint64_t number;
		if (step->is_numeric && trace_field_read_plain(&step->field, raw, &number)) {
			at = put_number(at, step, number);
			continue;
		}
		put_end(out, at);
		if (!step->conversion)
			return;
		print_value(plan, step, raw, out);
		at = put_start(out, plan->room);
	}
}
