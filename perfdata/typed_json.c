#include "perfdata/typed_json.h"

#include "perfdata/typed_layout.h"

/* The child @key of @object, which is added when it is first needed. */
static json_object *need_child(json_object *object, const char *key,
			       json_object *(*add)(json_object *object, const char *key))
{
	json_object *child = json_object_object_get(object, key);
	return child ? child : add(object, key);
}

void typed_value_set_notes(const struct datum *value, const char *key,
			   const struct symbol_hook *symbols, json_object *object)
{
	g_autofree char *name = datum_name(value, symbols);
	if (name)
		json_set_text(need_child(object, "names", json_set_object), key, name);
	if (value->state == DATUM_CUT)
		json_object_array_add(need_child(object, "truncated", json_set_array),
				      json_text(key));
	if (!datum_is_read(value))
		json_set_text(need_child(object, "problems", json_set_object), key,
			      datum_state_name(value->state));
}

static json_object *value_to_json(struct datum value, unsigned style)
{
	struct value_type type = *value.type;
	if (style & HIT_JSON_DECIMAL && (type.kind == VALUE_HEX || type.kind == VALUE_SYMBOL))
		type.kind = VALUE_INTEGER;
	value.type = &type;
	return datum_to_json(&value);
}

/* The elements of an array have no names, and each kind of note is given once for all of them. */
static void set_array(const struct trace_field *field, struct bytes raw, unsigned style,
		      json_object *object)
{
	json_object *array = json_set_array(json_object_object_get(object, "fields"), field->name);
	bool is_noted[2] = { false, false };
	for (size_t i = 0, count = trace_field_count(field, raw); i < count; i++) {
		struct datum value = trace_field_read(field, raw, i);
		json_object_array_add(array, value_to_json(value, style));
		if (value.state == DATUM_READ || is_noted[datum_is_read(&value)])
			continue;
		is_noted[datum_is_read(&value)] = true;
		typed_value_set_notes(&value, field->name, NULL, object);
	}
}

struct part_notes {
	const struct symbol_hook *symbols;
	unsigned style;
	json_object *object;
};

static json_object *convert_part(void *data, const char *path, const struct datum *value)
{
	const struct part_notes *notes = data;
	typed_value_set_notes(value, path, notes->symbols, notes->object);
	return value_to_json(*value, notes->style);
}

static void note_cut(void *data, const char *path)
{
	json_object_array_add(
		need_child(((struct part_notes *)data)->object, "truncated", json_set_array),
		json_text(path));
}

static void set_whole(const struct tracepoint *tracepoint, struct recorded_parts parts,
		      unsigned style, json_object *object)
{
	struct whole value = trace_field_whole(tracepoint, &parts);
	struct part_notes notes = { tracepoint->symbols, style, object };
	struct whole_json_sink sink = { convert_part, &notes, note_cut };
	json_object_object_add(json_object_object_get(object, "fields"), shape_name(value.shape),
			       whole_to_json(&value, &sink));
}

static bool is_wanted(const struct trace_field *field, unsigned style)
{
	if (trace_field_is_probe_address(field))
		return style & HIT_JSON_ADDRESSES && !(style & HIT_JSON_ONLY_ENTRY);
	bool at_entry = field->source && field->source->at_entry;
	return field->role <= FIELD_ROLE_VALUE &&
	       !(style & (at_entry ? HIT_JSON_ONLY_EXIT : HIT_JSON_ONLY_ENTRY));
}

void typed_event_set_json_fields(const struct tracepoint *tracepoint, struct bytes raw,
				 unsigned style, json_object *object)
{
	json_object *fields = json_set_object(object, "fields");
	for (unsigned i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		if (!is_wanted(field, style) || trace_field_is_absent(field, raw))
			continue;
		if (trace_field_shape(field)) {
			if (!field->source->part)
				set_whole(tracepoint, (struct recorded_parts){ field, raw }, style,
					  object);
			continue;
		}
		if (trace_field_has_elements(field, raw)) {
			set_array(field, raw, style, object);
			continue;
		}
		struct datum value = trace_field_read(field, raw, 0);
		json_object_object_add(fields, field->name, value_to_json(value, style));
		typed_value_set_notes(&value, field->name, tracepoint->symbols, object);
	}
}

void typed_event_set_json_ending(const struct tracepoint *tracepoint, struct bytes raw,
				 json_object *object)
{
	const struct trace_field *field = tracepoint->by_role[FIELD_ROLE_DURATION];
	const struct schema_site *site = typed_event_site(tracepoint, raw);
	if (field) {
		struct datum duration = trace_field_read(field, raw, 0);
		json_object_object_add(object, "duration_ns", datum_to_json(&duration));
	}
	if (tracepoint->schema && tracepoint->schema->kind == SCHEMA_TAIL_CALL) {
		json_object_object_add(object, "duration_ns", NULL);
		json_set_bool(object, "tail_call", true);
		json_set_text(object, "callee", site ? site->callee : NULL);
	}
	if (site && site->is_shared)
		json_set_bool(object, "shared", true);
}

void typed_event_set_json(const struct tracepoint *tracepoint, struct bytes raw,
			  json_object *object)
{
	typed_event_set_json_fields(tracepoint, raw, 0, object);
	typed_event_set_json_ending(tracepoint, raw, object);
}
