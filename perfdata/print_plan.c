#include "perfdata/print_plan.h"

#include <stdlib.h>

#include "base/append.h"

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
};

struct print_plan {
	GArray *steps;
	const struct symbol_hook *hook;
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
	return true;
}

static void clear_step(void *step)
{
	g_string_free(((struct step *)step)->before, true);
}

static struct step *add_step(print_plan *plan)
{
	g_array_append_val(plan->steps, ((struct step){ .before = g_string_new(NULL) }));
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

static void print_number(const print_plan *plan, const struct step *step, uint64_t number,
			 GString *out)
{
	if (step->conversion == CONVERT_HEX)
		append_hex(out, number & (UINT64_MAX >> (64 - step->field.element_size * 8)), 0);
	else if (step->conversion == CONVERT_CHARACTER)
		append_printable(out, &(char){ (char)number }, 1);
	else if (step->conversion == CONVERT_SYMBOL)
		print_symbol(plan->hook, number, out);
	else if (step->field.value.is_signed)
		append_signed(out, (int64_t)number, 0);
	else
		append_unsigned(out, number, 0);
}

void print_plan_run(const print_plan *plan, struct bytes raw, GString *out)
{
	for (guint i = 0; i < plan->steps->len; i++) {
		const struct step *step = &g_array_index(plan->steps, struct step, i);
		append_bytes(out, step->before->str, step->before->len);
		if (!step->conversion)
			continue;
		struct datum value = trace_field_read(&step->field, raw, step->index);
		if (!datum_is_read(&value)) {
			datum_print(&value, 0, NULL, out);
		} else if (trace_field_is_text(&step->field)) {
			g_string_append_c(out, '"');
			append_printable(out, (const char *)value.text.data, value.text.size);
			g_string_append_c(out, '"');
		} else {
			print_number(plan, step, value.number, out);
		}
	}
}
