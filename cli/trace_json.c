#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "cli/trace_print.h"

/* JSON has no number for an infinity or a NaN, so those are strings. */
static json_object *json_real(const struct traced_value *value)
{
	g_autoptr(GString) text = g_string_new(NULL);
	trace_append_real(value, text);
	return isfinite(value->real) ? json_object_new_double_s(value->real, text->str)
				     : json_text(text->str);
}

static json_object *json_value(const struct traced_value *value)
{
	g_autofree char *text = NULL;
	json_object *array;
	switch (value->kind) {
	case TRACED_SIGNED:
	case TRACED_CHARACTER:
		return json_object_new_int64((int64_t)value->number);
	case TRACED_UNSIGNED:
		return json_object_new_uint64(value->number);
	case TRACED_HEX:
		text = g_strdup_printf("0x%" PRIx64, value->number);
		return json_text(text);
	case TRACED_BOOLEAN:
		return json_object_new_boolean(value->number != 0);
	case TRACED_FLOAT:
		return json_real(value);
	case TRACED_TEXT:
		text = g_strndup((const char *)value->text.data, value->text.size);
		return json_text(text);
	case TRACED_ARRAY:
		array = json_object_new_array();
		for (size_t i = 0; i < value->number; i++) {
			struct traced_value element = traced_value_element(value, i);
			json_object_array_add(array, json_value(&element));
		}
		return array;
	default:
		return NULL;
	}
}

static void set_values(json_object *object, const struct traced_hit *hit)
{
	json_object *fields = json_set_object(object, "fields");
	json_object *names = NULL, *cut = NULL;
	for (size_t i = 0; i < hit->value_count; i++) {
		const struct traced_value *value = &hit->values[i];
		json_object_object_add(fields, value->name, json_value(value));
		if (value->label && !names)
			names = json_set_object(object, "names");
		if (value->label)
			json_set_text(names, value->name, value->label);
		if (value->is_cut && !cut)
			cut = json_set_array(object, "truncated");
		if (value->is_cut)
			json_object_array_add(cut, json_text(value->name));
	}
}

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

void trace_print_json(const struct traced_hit *hit, const struct stack *stack, GString *out)
{
	g_autoptr(json_object) object = json_object_new_object();
	const struct sample *sample = hit->sample;
	json_set_text(object, "event", hit->label);
	json_set_number(object, "time_ns", (int64_t)sample->time);
	json_set_number(object, "cpu", sample->cpu);
	json_set_number(object, "pid", sample->pid);
	json_set_number(object, "tid", sample->tid);
	json_set_text(object, "comm", hit->comm);
	json_set_address(object, "ip", sample->ip);
	if (hit->site) {
		json_set_text(object, "function",
			      hit->site->function ? hit->site->function : hit->site->symbol);
		json_set_text(object, "file", hit->site->path);
		json_object_object_add(object, "line",
				       hit->site->line ? json_object_new_int64(hit->site->line)
						       : NULL);
	}
	set_values(object, hit);
	if (hit->is_return)
		json_object_object_add(object, "duration_ns",
				       hit->has_duration ? json_object_new_uint64(hit->duration)
							 : NULL);
	if (hit->is_tail_call) {
		json_set_bool(object, "tail_call", true);
		json_set_text(object, "callee", hit->callee);
	}
	if (hit->site && hit->site->is_shared)
		json_set_bool(object, "shared", true);
	if (stack)
		set_stack(object, stack);
	g_string_append(out,
			json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	g_string_append_c(out, '\n');
}
