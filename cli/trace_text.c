#include <float.h>
#include <stdlib.h>

#include "base/append.h"
#include "cli/trace_print.h"

enum {
	COMM_WIDTH = 16,
	TID_WIDTH = 7,
	NS_PER_US = 1000,
};

void trace_append_real(const struct traced_value *value, GString *out)
{
	bool is_narrow = value->column->meaning->bits == sizeof(float) * CHAR_BIT;
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		g_snprintf(text, sizeof(text), "%.*g", digits, value->real);
		if ((is_narrow ? strtof(text, NULL) : strtod(text, NULL)) == value->real)
			break;
	}
	append_text(out, text);
}

/* As in C, so that no string can pass for the end of itself or for another field. */
static void append_quoted(GString *out, struct bytes text, char quote)
{
	const char *start = (const char *)text.data;
	g_string_append_c(out, quote);
	for (size_t i = 0, done = 0; i <= text.size; i++) {
		bool is_escaped = i < text.size &&
				  (start[i] == quote || start[i] == '\\' || start[i] == '\n');
		if (i < text.size && !is_escaped)
			continue;
		append_printable(out, start + done, i - done);
		if (is_escaped)
			append_bytes(out, (char[]){ '\\', start[i] == '\n' ? 'n' : start[i] }, 2);
		done = i + 1;
	}
	g_string_append_c(out, quote);
}

static void append_value(GString *out, const struct traced_value *value)
{
	switch (value->kind) {
	case TRACED_UNSEEN:
		append_text(out, "(unseen)");
		break;
	case TRACED_UNAVAILABLE:
		append_text(out, "(unavailable)");
		break;
	case TRACED_FAULT:
		append_text(out, "(fault)");
		break;
	case TRACED_SIGNED:
	case TRACED_CHARACTER:
		append_signed(out, (int64_t)value->number, 0);
		break;
	case TRACED_UNSIGNED:
		append_unsigned(out, value->number, 0);
		break;
	case TRACED_HEX:
		append_text(out, "0x");
		append_hex(out, value->number, 0);
		break;
	case TRACED_BOOLEAN:
		append_text(out, value->number ? "true" : "false");
		break;
	case TRACED_FLOAT:
		trace_append_real(value, out);
		break;
	case TRACED_TEXT:
		append_quoted(out, value->text, '"');
		append_text(out, value->is_cut ? "..." : "");
		break;
	case TRACED_ARRAY:
		g_string_append_c(out, '{');
		for (size_t i = 0; i < value->number; i++) {
			struct traced_value element = traced_value_element(value, i);
			append_text(out, i ? "," : "");
			append_value(out, &element);
		}
		g_string_append_c(out, '}');
		break;
	}
	if (value->label) {
		append_text(out, " (");
		append_printable(out, value->label, strlen(value->label));
		g_string_append_c(out, ')');
	} else if (value->kind == TRACED_CHARACTER && value->number >= ' ' &&
		   value->number <= '~') {
		append_text(out, " (");
		append_quoted(out, (struct bytes){ (uint8_t[]){ (uint8_t)value->number }, 1 },
			      '\'');
		g_string_append_c(out, ')');
	}
}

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

static void append_tail_call(GString *out, const char *callee)
{
	append_text(out, " <left by a tail call");
	if (callee) {
		append_text(out, " to ");
		append_printable(out, callee, strlen(callee));
	}
	g_string_append_c(out, '>');
}

/* The start of perf script's line. */
static void append_origin(GString *out, const struct traced_hit *hit)
{
	uint64_t microseconds = hit->sample->time / NS_PER_US;
	append_repeated(out, ' ', COMM_WIDTH - (long)strlen(hit->comm));
	append_printable(out, hit->comm, strlen(hit->comm));
	g_string_append_c(out, ' ');
	append_signed(out, hit->sample->tid, TID_WIDTH);
	append_text(out, " [");
	append_zero_padded(out, (uint64_t)hit->sample->cpu, 3);
	append_text(out, "] ");
	append_unsigned(out, microseconds / G_USEC_PER_SEC, 5);
	g_string_append_c(out, '.');
	append_zero_padded(out, microseconds % G_USEC_PER_SEC, 6);
	append_text(out, ": ");
	append_printable(out, hit->label, strlen(hit->label));
	g_string_append_c(out, ':');
}

static void append_stack(GString *out, const struct stack *stack)
{
	for (unsigned i = 0; i < stack->depth; i++) {
		const struct frame *frame = &stack->frames[i];
		g_string_append_c(out, '\t');
		append_hex(out, frame->ip, 16);
		g_string_append_c(out, ' ');
		append_text(out, frame->function ? frame->function->name : UNKNOWN_NAME);
		if (frame->function) {
			append_text(out, "+0x");
			append_hex(out, frame->distance, 0);
		}
		if (frame_is_inlined(frame))
			append_text(out, INLINED_MARK "\n");
		else
			g_string_append_printf(out, " (%s)\n", frame->binary->name);
	}
	g_string_append_c(out, '\n');
}

void trace_print_text(const struct traced_hit *hit, const struct stack *stack, GString *out)
{
	append_origin(out, hit);
	if (!hit->tracepoint) {
		append_text(out, " ip=0x");
		append_hex(out, hit->sample->ip, 0);
	} else if (!hit->site) {
		g_string_append_c(out, ' ');
		tracepoint_print(hit->tracepoint, hit->sample->raw, out);
	}
	for (size_t i = 0; hit->site && i < hit->value_count; i++) {
		g_string_append_c(out, ' ');
		append_text(out, hit->values[i].name);
		g_string_append_c(out, '=');
		append_value(out, &hit->values[i]);
	}
	if (hit->has_duration)
		append_duration(out, hit->duration);
	else if (hit->is_tail_call)
		append_tail_call(out, hit->callee);
	else if (hit->is_return)
		append_text(out, " <entry unseen>");
	g_string_append_c(out, '\n');
	if (stack)
		append_stack(out, stack);
}
