#include "cli/script/handler_fields.h"

#include "cli/script/pickle.h"

#define DURATION_NAME "duration_ns"

static void add_fields(GArray *list, const struct tracepoint *tracepoint, bool are_optional)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	bool is_name_free = !tracepoint_field(tracepoint, DURATION_NAME);
	for (unsigned i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		bool is_duration = field->role == FIELD_ROLE_DURATION;
		const value_shape *whole = trace_field_shape(field);
		if (whole && field->source->part)
			continue;
		g_autofree char *plain =
			field_name_to_identifier(whole ? shape_name(whole) : field->name);
		struct handler_field listed = {
			.name = is_duration && is_name_free ? DURATION_NAME
							    : g_intern_string(plain),
			.tracepoint = tracepoint,
			.field = field,
			.is_optional = is_duration || (field->source && field->source->is_implied),
		};
		if (listed.is_optional == are_optional && !trace_field_is_hidden(field) &&
		    (!tracepoint->schema || g_hash_table_add(seen, (void *)listed.name)))
			g_array_append_val(list, listed);
	}
}

GArray *handler_fields_list(const struct tracepoint *tracepoint)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct handler_field));
	add_fields(list, tracepoint, false);
	add_fields(list, tracepoint, true);
	return list;
}

static void add_strings(const struct trace_field *field, struct bytes raw, GString *out)
{
	pickle_code(out, PICKLE_MARK);
	for (size_t i = 0; i < trace_field_count(field, raw); i++) {
		struct datum value = trace_field_read(field, raw, i);
		g_autofree char *text = g_strndup((const char *)value.text.data, value.text.size);
		pickle_text(out, datum_is_read(&value) || !field->state_offset ? text : NULL);
	}
	pickle_code(out, PICKLE_LIST);
}

static void add_number(const struct datum *value, GString *out)
{
	if (value->type->kind == VALUE_FLOAT)
		pickle_real(out, datum_real(value));
	else if (value->type->kind == VALUE_BOOLEAN && value->number <= 1)
		pickle_code(out, value->number ? PICKLE_TRUE : PICKLE_FALSE);
	else
		pickle_number(out, value->number, value->type->is_signed);
}

/* A buffer is a bytearray, and an address is its text. */
static void add_binary(const struct datum *value, GString *out)
{
	g_autofree char *text = datum_format(value, DATUM_UNQUOTED, NULL);
	if (value->type->format == FORMAT_BYTES)
		pickle_data(out, PICKLE_BYTEARRAY, value->text);
	else
		pickle_text(out, text);
}

static bool is_read_whole(const struct trace_field *field, struct bytes raw)
{
	size_t count = trace_field_count(field, raw);
	for (size_t i = 0; i < count; i++)
		if (trace_field_read(field, raw, i).state > DATUM_CUT)
			return false;
	return count;
}

/* As in JSON, but an address is a number. */
static json_object *convert_part(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *path,
				 const struct datum *value)
{
	enum value_kind kind = datum_is_read(value) ? value->type->kind : VALUE_INTEGER;
	if (kind == VALUE_FLOAT)
		return json_object_new_double(datum_real(value));
	return kind == VALUE_HEX || kind == VALUE_SYMBOL ? json_object_new_uint64(value->number)
							 : datum_to_json(value);
}

static void add_tree(json_object *tree, GString *out);

static void add_members(json_object *tree, GString *out)
{
	pickle_code(out, PICKLE_MARK);
	json_object_object_foreach(tree, name, member)
	{
		pickle_text(out, name);
		add_tree(member, out);
	}
	pickle_code(out, PICKLE_DICT);
}

static void add_tree(json_object *tree, GString *out)
{
	switch (json_object_get_type(tree)) {
	case json_type_object:
		add_members(tree, out);
		break;
	case json_type_array:
		pickle_code(out, PICKLE_MARK);
		for (size_t i = 0; i < json_object_array_length(tree); i++)
			add_tree(json_object_array_get_idx(tree, i), out);
		pickle_code(out, PICKLE_LIST);
		break;
	case json_type_string:
		pickle_data(out, PICKLE_STR,
			    (struct bytes){ (const uint8_t *)json_object_get_string(tree),
					    (size_t)json_object_get_string_len(tree) });
		break;
	case json_type_int:
		if (json_object_get_int64(tree) < 0)
			pickle_number(out, (uint64_t)json_object_get_int64(tree), true);
		else
			pickle_number(out, json_object_get_uint64(tree), false);
		break;
	case json_type_double:
		/* One that has its own digits is an integer of 128 bits. */
		if (json_object_get_userdata(tree))
			g_string_append_printf(out, "%c%s\n", PICKLE_DIGITS,
					       json_object_get_string(tree));
		else
			pickle_real(out, json_object_get_double(tree));
		break;
	default:
		pickle_code(out, !tree				 ? PICKLE_NONE
				 : json_object_get_boolean(tree) ? PICKLE_TRUE
								 : PICKLE_FALSE);
	}
}

/* Returns false if the hit has no whole value of that name. */
static bool add_whole(const struct handler_field *listed, struct bytes raw, GString *out)
{
	const struct trace_field *first =
		listed->tracepoint->schema ? tracepoint_whole(listed->tracepoint, listed->name, raw)
					   : NULL;
	if (!first || trace_field_is_absent(first, raw))
		return false;
	struct recorded_parts parts = { first, raw };
	struct whole value = trace_field_whole(listed->tracepoint, &parts);
	g_autoptr(json_object) tree =
		whole_to_json(&value, &(struct whole_json_sink){ convert_part });
	add_tree(tree, out);
	return true;
}

/* Like perf, makes a bytearray of what is neither a number nor text. */
void handler_field_pickle(const struct handler_field *listed, struct bytes raw, GString *out)
{
	if (add_whole(listed, raw, out))
		return;
	const struct trace_field *field = trace_field_choose(listed->field, raw);
	struct datum value = trace_field_read(field, raw, 0);
	bool is_text = trace_field_is_text(field);
	if (value.state == DATUM_ABSENT)
		pickle_code(out, PICKLE_EMPTY_TUPLE);
	else if (field->value.format >= FORMAT_BYTES && field->value.format <= FORMAT_IPV4 &&
		 datum_is_read(&value))
		add_binary(&value, out);
	else if (field->is_array && is_text)
		add_strings(field, raw, out);
	else if (!field->is_array && !is_text && datum_is_read(&value))
		add_number(&value, out);
	else if (is_text && datum_is_read(&value) &&
		 g_utf8_validate_len((const char *)value.text.data, value.text.size, NULL))
		pickle_data(out, PICKLE_STR, value.text);
	else if (field->state_offset && !is_read_whole(field, raw))
		pickle_code(out, PICKLE_NONE);
	else
		pickle_data(out, PICKLE_BYTEARRAY, trace_field_bytes(field, raw));
}
