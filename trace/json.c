#include "base/json.h"
#include "perfdata/typed_event.h"
#include "trace/print.h"
#include "trace/writer.h"

static void set_stack(json_object *object, const struct stack *stack)
{
	json_object *frames = json_set_array(object, "stack");
	for (unsigned i = 0; i < stack->depth; i++) {
		const struct frame *frame = &stack->frames[i];
		json_object *entry = json_append_object(frames);
		json_set_address(entry, "ip", frame->ip);
		json_set_text(entry, "symbol", frame->function ? frame->function->name : NULL);
		json_object_object_add(entry, "offset",
				       frame->function ? json_object_new_uint64(frame->distance)
						       : NULL);
		json_set_text(entry, "dso", frame->binary->name);
		if (frame_is_inlined(frame))
			json_set_bool(entry, "inlined", true);
	}
}

void trace_print_json(struct hit *hit, const struct hit_extras *extras, GString *out)
{
	g_autoptr(json_object) object = json_object_new_object();
	const struct sample *sample = &hit->sample;
	const struct schema_site *site = trace_find_site(hit);
	json_set_text(object, "event", site ? site->label : hit->event->name);
	json_set_text(object, "host", hit_host(hit));
	json_set_number(object, "time_ns", (int64_t)sample->time);
	json_set_number(object, "cpu", sample->cpu);
	json_set_number(object, "pid", sample->pid);
	json_set_number(object, "tid", sample->tid);
	json_set_text(object, "comm", hit->thread->comm);
	json_set_address(object, "ip", sample->ip);
	if (extras->has_writer) {
		writer_set_json(hit, object);
	} else if (site) {
		json_set_text(object, "function", site->function);
		json_set_text(object, "file", site->file);
		json_object_object_add(object, "line",
				       site->line ? json_object_new_int64(site->line) : NULL);
	}
	if (hit->event->tracepoint)
		typed_event_set_json(hit->event->tracepoint, sample->raw, object);
	else
		json_set_object(object, "fields");
	if (extras->path)
		call_path_set_json(extras->path, object);
	if (extras->stack)
		set_stack(object, extras->stack);
	g_string_append(out,
			json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	g_string_append_c(out, '\n');
}
