#include "cli/script/json.h"

#include <inttypes.h>

#include "perfdata/typed_event.h"

static json_object *json_bits(uint64_t bits, bool as_text)
{
	g_autofree char *text = as_text ? g_strdup_printf("0x%" PRIx64, bits) : NULL;
	return text ? json_object_new_string(text) : json_object_new_uint64(bits);
}

void json_set_trace(json_object *object, const struct hit *hit, unsigned style)
{
	const struct tracepoint *format = hit->event->tracepoint;
	typed_event_set_json_fields(format, hit->sample.raw, style | HIT_JSON_ADDRESSES, object);
	/* Without a schema, a null can only be a string that was not read. */
	if (!format->schema)
		json_object_object_del(object, "problems");
	if (!(style & HIT_JSON_ONLY_ENTRY))
		typed_event_set_json_ending(format, hit->sample.raw, object);
}

static void set_meaning(json_object *object, const struct script_printer *printer,
			const struct frame *frame)
{
	if (printer->fields & FIELD_SYM)
		json_set_text(object, "symbol", frame->function ? frame->function->name : NULL);
	if (printer->fields & FIELD_SYMOFF)
		json_object_object_add(object, "offset",
				       frame->function ? json_bits(frame->distance, false) : NULL);
	if (printer->fields & FIELD_DSO) {
		const char *file = script_printer_file(printer, frame);
		json_set_text(object, "dso", g_str_equal(file, UNKNOWN_NAME) ? NULL : file);
	}
}

static void set_place(json_object *object, const struct script_printer *printer,
		      const struct frame *frame, bool hex_as_text)
{
	if (printer->fields & FIELD_IP)
		json_object_object_add(object, "ip", json_bits(frame->ip, hex_as_text));
	set_meaning(object, printer, frame);
	if (printer->fields & FIELD_SRCLINE)
		json_set_text(object, "srcline", frame_line(frame));
	if (frame_is_inlined(frame))
		json_set_bool(object, "inlined", true);
}

static void set_addresses(json_object *object, const struct script_printer *printer,
			  struct hit *hit, bool hex_as_text)
{
	if (printer->fields & FIELD_PLACE)
		set_place(object, printer, hit_frame(hit), hex_as_text);
	if (printer->fields & FIELD_ADDR) {
		struct frame frame;
		json_object *data = json_set_object(object, "addr");
		machine_resolve_data(replay_machine(hit->source), hit->thread, hit->sample.addr,
				     &frame);
		json_object_object_add(data, "address", json_bits(frame.ip, hex_as_text));
		set_meaning(data, printer, &frame);
	}
	if (printer->fields & FIELD_STACK) {
		const struct stack *stack = hit_stack(hit);
		json_object *frames = json_set_array(object, "stack");
		for (unsigned i = 0; i < stack->depth; i++)
			set_place(json_append_object(frames), printer, &stack->frames[i],
				  hex_as_text);
	}
}

json_object *json_hit(struct script_printer *printer, struct hit *hit, bool hex_as_text)
{
	unsigned fields = script_printer_fields(printer, hit);
	json_object *object = json_object_new_object();
	if (hit->kind == HIT_LOST)
		json_object_object_add(object, "lost", json_bits(hit->lost, false));
	else if (fields & FIELD_EVENT)
		json_set_text(object, "event", hit->event->name);
	if (fields & FIELD_TIME)
		json_object_object_add(object, "time_ns",
				       json_bits(script_printer_time(printer, hit), false));
	if (fields & FIELD_CPU)
		json_set_number(object, "cpu", hit->sample.cpu);
	if (fields & FIELD_PID)
		json_set_number(object, "pid", hit->sample.pid);
	if (fields & FIELD_TID)
		json_set_number(object, "tid", hit->sample.tid);
	if (fields & FIELD_COMM)
		json_set_text(object, "comm", hit->thread->comm);
	if (hit->kind == HIT_LOST)
		return object;
	if (fields & FIELD_PERIOD)
		json_object_object_add(object, "period", json_bits(hit->sample.period, false));
	if (fields & FIELD_TRACE && hit->event->tracepoint)
		json_set_trace(object, hit, hex_as_text ? 0 : HIT_JSON_DECIMAL);
	set_addresses(object, printer, hit, hex_as_text);
	return object;
}
