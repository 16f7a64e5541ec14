/* The hit of a trace event as JSON: see typed_event_set_json(). */
#include "perfdata/typed_event.h"

/* The child @key of @object, which is added when it is first needed. */
static json_object *need_child(json_object *object, const char *key,
			       json_object *(*add)(json_object *object, const char *key))
{
	json_object *child = json_object_object_get(object, key);
	return child ? child : add(object, key);
}

static void set_field(const struct tracepoint *tracepoint, const struct trace_field *field,
		      struct bytes raw, json_object *object)
{
	g_autofree char *key = g_utf8_make_valid(field->name, -1);
	json_object *fields = json_object_object_get(object, "fields");
	json_object *array = field->is_array ? json_set_array(fields, key) : NULL;
	enum datum_state problem = DATUM_READ;
	bool is_cut = false;
	for (size_t i = 0, count = trace_field_count(field, raw); i < count; i++) {
		struct datum value = trace_field_read(field, raw, i);
		g_autofree char *name = array ? NULL : datum_name(&value, tracepoint->symbols);
		if (array)
			json_object_array_add(array, datum_to_json(&value));
		else
			json_object_object_add(fields, key, datum_to_json(&value));
		if (name)
			json_set_text(need_child(object, "names", json_set_object), key, name);
		is_cut |= value.state == DATUM_CUT;
		if (!problem && !datum_is_read(&value))
			problem = value.state;
	}
	if (is_cut)
		json_object_array_add(need_child(object, "truncated", json_set_array),
				      json_text(key));
	if (problem)
		json_set_text(need_child(object, "problems", json_set_object), key,
			      datum_state_name(problem));
}

static void set_ending(const struct tracepoint *tracepoint, struct bytes raw, json_object *object)
{
	const struct trace_field *field = tracepoint->by_role[FIELD_ROLE_DURATION];
	const struct schema_site *site = typed_event_site(tracepoint, raw);
	if (field) {
		struct datum duration = trace_field_read(field, raw, 0);
		json_object_object_add(object, "duration_ns", datum_to_json(&duration));
	}
	if (tracepoint->schema && tracepoint->schema->kind == SCHEMA_TAIL_CALL) {
		json_set_bool(object, "tail_call", true);
		json_set_text(object, "callee", site ? site->callee : NULL);
	}
	if (site && site->is_shared)
		json_set_bool(object, "shared", true);
}

void typed_event_set_json(const struct tracepoint *tracepoint, struct bytes raw,
			  json_object *object)
{
	need_child(object, "fields", json_set_object);
	for (unsigned i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		if (field->role <= FIELD_ROLE_VALUE && !trace_field_is_probe_address(field) &&
		    !trace_field_is_absent(field, raw))
			set_field(tracepoint, field, raw, object);
	}
	set_ending(tracepoint, raw, object);
}
