#include "report/script_line.h"

#include "perfdata/put.h"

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

/* The start of a line, up to the whole seconds of its time. */
static void print_head(struct script_printer *printer, const struct hit *hit, uint64_t seconds,
		       GString *out)
{
	const struct sample *sample = &hit->sample;
	struct memo_key key = { (uint64_t)sample->pid << 32 | (uint32_t)sample->tid,
				(uint32_t)sample->cpu, (uintptr_t)hit->thread->comm, seconds,
				printer->fields };
	struct memo_entry *entry = memo_find(&printer->heads, &key);
	if (memo_recall(entry, &key, out))
		return;
	size_t start = out->len;
	print_task(printer->fields, hit, out);
	if (printer->fields & FIELD_TIME)
		append_unsigned(out, seconds, 5);
	memo_keep(entry, &key, out, start);
}

static void print_fraction(const struct script_style *style, uint32_t nanoseconds, GString *out)
{
	char *at = put_text(put_start(out, PUT_NUMBER_BYTES), ".");
	at = style->nanoseconds ? put_zero_padded(at, nanoseconds, 9)
				: put_zero_padded(at, nanoseconds / 1000, 6);
	put_end(out, put_text(at, ": "));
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
	size_t size = strlen(hit->event->name);
	append_repeated(out, ' ', printer->name_width - (long)size);
	put_end(out, put_text(put_bytes(put_start(out, size + 2), hit->event->name, size), ": "));
}

G_NO_INLINE static void print_raw(struct bytes raw, GString *out)
{
	append_text(out, "raw=");
	for (size_t i = 0; i < raw.size; i++)
		g_string_append_printf(out, "%02x", raw.data[i]);
}

void hit_print_trace(const struct hit *hit, GString *out)
{
	struct bytes raw = hit->sample.raw;
	if (raw.size && hit->event->tracepoint)
		tracepoint_print(hit->event->tracepoint, raw, out);
	else if (raw.size)
		print_raw(raw, out);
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

static void print_source_line(const struct frame *frame, GString *out)
{
	const char *line = frame_line(frame);
	append_text(out, "\n  ");
	append_text(out, line ? line : frame->binary->short_name);
	if (!line) {
		append_text(out, "[");
		append_hex(out, frame->offset, 0);
		append_text(out, "]");
	}
}

G_ALWAYS_INLINE static inline void print_place(struct script_printer *printer,
					       const struct frame *frame, uint64_t address,
					       GString *out)
{
	struct memo_key key = { address, (uintptr_t)frame->function, (uintptr_t)frame->binary,
				frame->distance, printer->fields };
	struct memo_entry *entry = memo_find(&printer->places, &key);
	if (!memo_recall(entry, &key, out)) {
		size_t start = out->len;
		if (printer->fields & FIELD_IP)
			append_hex(out, address, ADDRESS_WIDTH);
		print_meaning(printer, frame, out);
		memo_keep(entry, &key, out, start);
	}
	if (printer->fields & FIELD_SRCLINE)
		print_source_line(frame, out);
}

static void print_stack(struct script_printer *printer, struct hit *hit, GString *out)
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
	uint64_t time = fields & FIELD_TIME ? script_printer_time(printer, hit) : 0;
	print_head(printer, hit, time / NANOSECONDS, out);
	if (fields & FIELD_TIME)
		print_fraction(printer->style, time % NANOSECONDS, out);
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
