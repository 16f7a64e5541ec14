#include "perfdata/trace_field.h"

#include "base/append.h"

enum {
	LOCATOR_SIZE = 4 /* The length in its upper half, the offset in its lower. */
};

const struct trace_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
	for (unsigned i = 0; i < tracepoint->field_count; i++)
		if (g_str_equal(tracepoint->fields[i].name, name))
			return &tracepoint->fields[i];
	return NULL;
}

static struct bytes slice(struct bytes raw, size_t offset, size_t size)
{
	if (!raw.data || offset > raw.size || size > raw.size - offset)
		return (struct bytes){ 0 };
	return (struct bytes){ raw.data + offset, size };
}

static inline uint64_t read_number(const struct trace_field *field, struct bytes bytes)
{
	uint64_t value = 0;
	struct reader reader = reader_start(bytes, 0);
	if (!field->big_endian && (bytes.size == 4 || bytes.size == 8))
		return bytes.size == 4 ? reader_uint(&reader, 4) : reader_uint(&reader, 8);
	for (size_t i = 0; i < bytes.size; i++)
		value = value << 8 | bytes.data[field->big_endian ? i : bytes.size - 1 - i];
	return value;
}

G_ALWAYS_INLINE static inline struct bytes follow_locator(const struct trace_field *field,
							  struct bytes raw, size_t index)
{
	size_t at = field->offset + index * LOCATOR_SIZE;
	struct bytes locator = slice(raw, at, LOCATOR_SIZE);
	if (!locator.data)
		return locator;
	uint64_t value = read_number(field, locator);
	size_t base = field->is_relative ? at + LOCATOR_SIZE : 0;
	if (!(value >> 16))
		return slice(raw, 0, 0);
	return slice(raw, base + (value & UINT16_MAX), value >> 16);
}

struct bytes trace_field_bytes(const struct trace_field *field, struct bytes raw)
{
	if (field->is_dynamic)
		return follow_locator(field, raw, 0);
	/* An array without a size takes the rest of the record. */
	return slice(raw, field->offset, field->size ? field->size : raw.size - field->offset);
}

size_t trace_field_count(const struct trace_field *field, struct bytes raw)
{
	if (!field->is_array)
		return 1;
	if (trace_field_is_text(field))
		return slice(raw, field->offset, field->size).size / LOCATOR_SIZE;
	return trace_field_bytes(field, raw).size / field->element_size;
}

static enum datum_state read_state(const struct trace_field *field, struct bytes raw, size_t index)
{
	if (!field->state_offset)
		return DATUM_READ;
	struct bytes state = slice(raw, field->state_offset + index, 1);
	return state.data ? MIN(*state.data, DATUM_MISSING) : DATUM_MISSING;
}

static struct datum read_text(const struct trace_field *field, struct bytes raw, size_t index)
{
	struct bytes text = field->is_dynamic ? follow_locator(field, raw, index)
					      : trace_field_bytes(field, raw);
	if (!text.data)
		return (struct datum){ &field->value, DATUM_MISSING };
	if (field->is_dynamic && !text.size)
		return (struct datum){ &field->value, DATUM_FAULT, .text = text };
	size_t size =
		field->value.format ? text.size - 1 : strnlen((const char *)text.data, text.size);
	return (struct datum){ &field->value, read_state(field, raw, index),
			       .text = { text.data, size } };
}

/* Each result is built where it is returned: copying one costs more than all the rest. */
struct datum trace_field_read(const struct trace_field *field, struct bytes raw, size_t index)
{
	if (trace_field_is_text(field))
		return read_text(field, raw, index);
	struct bytes bytes = slice(trace_field_bytes(field, raw), index * field->element_size,
				   field->element_size);
	if (!bytes.size)
		return (struct datum){ &field->value, DATUM_MISSING };
	uint64_t sign = field->value.is_signed ? UINT64_C(1) << (bytes.size * 8 - 1) % 64 : 0;
	return (struct datum){ &field->value, read_state(field, raw, index),
			       (read_number(field, bytes) ^ sign) - sign };
}

bool trace_field_is_absent(const struct trace_field *field, struct bytes raw)
{
	return read_state(field, raw, 0) == DATUM_ABSENT;
}

static struct datum read_part(const void *data, unsigned part)
{
	const struct recorded_parts *parts = data;
	return trace_field_read(parts->first + part, parts->raw, 0);
}

struct whole trace_field_whole(const struct tracepoint *tracepoint,
			       const struct recorded_parts *parts)
{
	return (struct whole){ trace_field_shape(parts->first), read_part, parts,
			       tracepoint->symbols };
}

const struct trace_field *tracepoint_whole(const struct tracepoint *tracepoint, const char *name,
					   struct bytes raw)
{
	const struct trace_field *found = NULL;
	for (unsigned i = 0; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		if (trace_field_shape(field) && !field->source->part &&
		    g_str_equal(shape_name(trace_field_shape(field)), name) &&
		    (!found || !trace_field_is_absent(field, raw)))
			found = field;
	}
	return found;
}

bool trace_field_has_elements(const struct trace_field *field, struct bytes raw)
{
	enum datum_state first = read_state(field, raw, 0);
	bool fails_alike = first > DATUM_CUT;
	for (size_t i = 1; fails_alike && i < trace_field_count(field, raw); i++)
		fails_alike = read_state(field, raw, i) == first;
	return field->is_array && !fails_alike;
}

void trace_field_print(const struct trace_field *field, struct bytes raw, GString *out)
{
	bool has_elements = trace_field_has_elements(field, raw);
	size_t count = has_elements ? trace_field_count(field, raw) : 1;
	if (has_elements)
		g_string_append_c(out, '{');
	for (size_t i = 0; i < count; i++) {
		if (i)
			g_string_append_c(out, ',');
		struct datum value = trace_field_read(field, raw, i);
		datum_print(&value, DATUM_UNQUOTED, NULL, out);
	}
	if (has_elements)
		g_string_append_c(out, '}');
}
