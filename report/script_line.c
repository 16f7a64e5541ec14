#include "report/script_line.h"

#include "base/append.h"

enum {
	NANOSECONDS = 1000000000,
	ADDRESS_WIDTH = 16,
};

unsigned script_printer_fields(struct script_printer *printer, const struct hit *hit)
{
	if (printer->event != hit->event) {
		printer->event = hit->event;
		printer->fields = field_choice_for(&printer->style->fields, hit->event);
	}
	return printer->fields;
}

uint64_t script_printer_time(struct script_printer *printer, const struct hit *hit)
{
	enum script_clock clock = printer->style->clock;
	uint64_t time = hit->sample.time;
	if (clock == CLOCK_AS_RECORDED)
		return time;
	uint64_t origin = printer->started ? printer->origin : time;
	printer->origin = clock == CLOCK_SINCE_FIRST ? origin : time;
	printer->started = true;
	return time - MIN(origin, time);
}

const char *script_printer_file(const struct script_printer *printer, const struct frame *frame)
{
	struct binary *binary = frame->binary;
	if (printer->style->kernel_path && binary->in_kernel && binary_image(binary))
		return elf_file_path(binary->image->code);
	return binary->kind == BINARY_MODULE && !printer->style->kernel_path ? binary->short_name
									     : binary->path;
}

static void print_task(unsigned fields, const struct hit *hit, GString *out)
{
	if (fields & FIELD_COMM) {
		const char *comm = hit->thread->comm;
		append_padded(out, comm, strlen(comm), fields & FIELD_STACK ? 0 : PERF_COMM_SIZE);
		append_text(out, " ");
	}
	if (fields & FIELD_PID) {
		append_signed(out, hit->sample.pid, 5);
		append_text(out, fields & FIELD_TID ? "/" : " ");
	}
	if (fields & FIELD_TID) {
		append_signed(out, hit->sample.tid, fields & FIELD_PID ? -5 : 5);
		append_text(out, " ");
	}
	if (fields & FIELD_CPU) {
		append_text(out, "[");
		append_zero_padded(out, (uint32_t)hit->sample.cpu, 3);
		append_text(out, "] ");
	}
}

static void print_time(struct script_printer *printer, const struct hit *hit, GString *out)
{
	uint64_t time = script_printer_time(printer, hit);
	append_unsigned(out, time / NANOSECONDS, 5);
	append_text(out, ".");
	if (printer->style->nanoseconds)
		append_zero_padded(out, time % NANOSECONDS, 9);
	else
		append_zero_padded(out, time % NANOSECONDS / 1000, 6);
	append_text(out, ": ");
}

static void print_event(struct script_printer *printer, const struct hit *hit, GString *out)
{
	if (!printer->name_width) {
		const GPtrArray *events = replay_events(hit->source);
		for (guint i = 0; i < events->len; i++) {
			const struct recorded_event *event = events->pdata[i];
			printer->name_width = MAX(printer->name_width, (int)strlen(event->name));
		}
	}
	append_padded(out, hit->event->name, strlen(hit->event->name), printer->name_width);
	append_text(out, ": ");
}

void hit_print_trace(const struct hit *hit, GString *out)
{
	struct bytes raw = hit->sample.raw;
	if (!raw.size)
		return;
	if (hit->event->tracepoint) {
		tracepoint_print(hit->event->tracepoint, raw, out);
		return;
	}
	append_text(out, "raw=");
	for (size_t i = 0; i < raw.size; i++)
		g_string_append_printf(out, "%02x", raw.data[i]);
}

static void print_meaning(const struct script_printer *printer, const struct frame *frame,
			  GString *out)
{
	if (printer->fields & FIELD_SYM) {
		append_text(out, " ");
		append_text(out, frame->function ? frame->function->name : UNKNOWN_NAME);
		if (printer->fields & FIELD_SYMOFF && frame->function) {
			append_text(out, "+0x");
			append_hex(out, frame->distance, 0);
		}
	}
	if (printer->fields & FIELD_DSO && !frame_is_inlined(frame)) {
		const char *file = script_printer_file(printer, frame);
		append_text(out, " (");
		if (file == frame->binary->path)
			append_text(out, frame->binary->name);
		else
			append_printable(out, file, strlen(file));
		append_text(out, ")");
	}
}

static void print_place(const struct script_printer *printer, const struct frame *frame,
			uint64_t address, GString *out)
{
	if (printer->fields & FIELD_IP)
		append_hex(out, address, ADDRESS_WIDTH);
	print_meaning(printer, frame, out);
	if (!(printer->fields & FIELD_SRCLINE))
		return;
	const char *line = frame_line(frame);
	append_text(out, "\n  ");
	append_text(out, line ? line : frame->binary->short_name);
	if (!line) {
		append_text(out, "[");
		append_hex(out, frame->offset, 0);
		append_text(out, "]");
	}
}

static void print_stack(const struct script_printer *printer, struct hit *hit, GString *out)
{
	const struct stack *stack = hit_stack(hit);
	append_text(out, "\n");
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth;
	     frame++) {
		append_text(out, "\t");
		print_place(printer, frame, frame->binary->in_kernel ? frame->ip : frame->offset,
			    out);
		if (frame_is_inlined(frame))
			append_text(out, INLINED_MARK);
		append_text(out, "\n");
	}
}

static void print_address(const struct script_printer *printer, const struct hit *hit, GString *out)
{
	struct frame frame;
	append_hex(out, hit->sample.addr, ADDRESS_WIDTH);
	if (!(printer->fields & (FIELD_SYM | FIELD_DSO)))
		return;
	machine_resolve_data(replay_machine(hit->source), hit->thread, hit->sample.addr, &frame);
	print_meaning(printer, &frame, out);
}

void script_print(struct script_printer *printer, struct hit *hit, GString *out)
{
	unsigned fields = script_printer_fields(printer, hit);
	print_task(fields, hit, out);
	if (fields & FIELD_TIME)
		print_time(printer, hit, out);
	if (hit->kind == HIT_LOST) {
		append_text(out, "PERF_RECORD_LOST lost ");
		append_unsigned(out, hit->lost, 0);
		append_text(out, "\n");
		return;
	}
	if (fields & FIELD_PERIOD) {
		append_unsigned(out, hit->sample.period, 10);
		append_text(out, " ");
	}
	if (fields & FIELD_EVENT)
		print_event(printer, hit, out);
	if (fields & FIELD_TRACE)
		hit_print_trace(hit, out);
	if (fields & FIELD_ADDR)
		print_address(printer, hit, out);
	if (fields & FIELD_STACK) {
		print_stack(printer, hit, out);
	} else if (fields & FIELD_PLACE) {
		append_text(out, " ");
		print_place(printer, hit_frame(hit), hit->sample.ip, out);
	}
	append_text(out, "\n");
}
