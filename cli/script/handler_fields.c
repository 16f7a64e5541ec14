#include "cli/script/handler_fields.h"

#include "cli/script/pickle.h"

#define DURATION_NAME "duration_ns"

static void add_fields(GArray *list, const struct tracepoint *tracepoint, bool are_optional)
{
	g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
	bool is_name_free = !tracepoint_field(tracepoint, DURATION_NAME);
	for (unsigned i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		bool is_duration = field->role == FIELD_ROLE_DURATION;
		g_autofree char *plain = field_name_to_identifier(field->name);
		struct handler_field listed = {
			.name = is_duration && is_name_free ? DURATION_NAME
							    : g_intern_string(plain),
			.field = field,
			.is_optional = is_duration || (field->source && field->source->is_implied),
		};
		g_hash_table_add(repeated, (void *)field->namesake);
		if (listed.is_optional == are_optional && !trace_field_is_hidden(field) &&
		    !g_hash_table_contains(repeated, field))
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

/* Like perf, makes a bytearray of what is neither a number nor text. */
void handler_field_pickle(const struct handler_field *listed, struct bytes raw, GString *out)
{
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
