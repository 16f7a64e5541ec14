#include "base/append.h"
#include "perfdata/typed_event.h"
#include "trace/print.h"
#include "trace/writer.h"

enum {
	COMM_WIDTH = 16,
	TID_WIDTH = 7,
	NS_PER_US = 1000,
};

const struct schema_site *trace_find_site(const struct hit *hit)
{
	const schema *described = hit->event->tracepoint ? hit->event->tracepoint->schema : NULL;
	return described && !described->keeps_perf_text
		       ? typed_event_site(hit->event->tracepoint, hit->sample.raw)
		       : NULL;
}

/* The start of perf script's line. */
static void append_origin(GString *out, const struct hit *hit, const char *label)
{
	uint64_t microseconds = hit->sample.time / NS_PER_US;
	append_repeated(out, ' ', COMM_WIDTH - (long)strlen(hit->thread->comm));
	append_text(out, hit->thread->comm);
	g_string_append_c(out, ' ');
	append_signed(out, hit->sample.tid, TID_WIDTH);
	append_text(out, " [");
	append_zero_padded(out, (uint64_t)hit->sample.cpu, 3);
	append_text(out, "] ");
	append_unsigned(out, microseconds / G_USEC_PER_SEC, 5);
	g_string_append_c(out, '.');
	append_zero_padded(out, microseconds % G_USEC_PER_SEC, 6);
	append_text(out, ": ");
	append_printable(out, label, strlen(label));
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

void trace_print_text(struct hit *hit, const struct hit_extras *extras, unsigned width,
		      GString *out)
{
	const struct schema_site *site = trace_find_site(hit);
	append_origin(out, hit, site ? site->label : hit->event->name);
	if (site) {
		typed_event_print_values(hit->event->tracepoint, hit->sample.raw, width, out);
	} else if (hit->event->tracepoint) {
		g_string_append_c(out, ' ');
		tracepoint_print(hit->event->tracepoint, hit->sample.raw, out);
	} else {
		append_text(out, " ip=0x");
		append_hex(out, hit->sample.ip, 0);
	}
	if (extras->has_writer)
		writer_print(hit, out);
	g_string_append_c(out, '\n');
	if (extras->path)
		call_path_print(extras->path, out);
	if (extras->stack)
		append_stack(out, extras->stack);
}
