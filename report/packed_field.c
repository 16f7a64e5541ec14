#include "report/packed_field.h"

#include "base/append.h"

static const struct trace_field *namesake_at(const struct trace_field *field, unsigned index)
{
	for (; index; index--)
		field = field->namesake;
	return field;
}

static bool shows_alike(const struct trace_field *field, struct datum value)
{
	if (field->is_array || field->value.kind != value.type->kind)
		return false;
	g_autofree char *own = datum_format(&value, 0, NULL);
	value.type = &field->value;
	g_autofree char *other = datum_format(&value, 0, NULL);
	return g_str_equal(own, other);
}

/* A 5 is one row, whether its site has an int or a long. So it goes to the first type that suits.
 */
static uint16_t choose_namesake(const struct trace_field *field, const struct trace_field *present,
				struct bytes raw)
{
	uint16_t index = 0;
	for (; field != present; field = field->namesake, index++)
		if (!present->is_array && shows_alike(field, trace_field_read(present, raw, 0)))
			break;
	return index;
}

static inline void store_datum(struct datum value, uint16_t namesake, GString *out, size_t offset)
{
	struct packed_field packed = { .namesake = namesake, .state = value.state };
	if (datum_is_read(&value) && value.type->kind != VALUE_TEXT) {
		packed.number = value.number;
	} else if (datum_is_read(&value) && value.text.size) {
		packed.number = out->len - offset;
		packed.size = (uint32_t)value.text.size;
		append_bytes(out, value.text.data, value.text.size);
	}
	memcpy(out->str + offset, &packed, sizeof(packed));
}

void packed_field_store(const struct trace_field *field, struct bytes raw, GString *out,
			size_t offset)
{
	const struct trace_field *present = trace_field_choose(field, raw);
	uint16_t namesake = field->namesake ? choose_namesake(field, present, raw) : 0;
	if (!trace_field_has_elements(present, raw)) {
		store_datum(trace_field_read(present, raw, 0), namesake, out, offset);
		return;
	}
	append_repeated(out, '\0', (long)(-out->len % sizeof(uint64_t)));
	size_t start = out->len;
	struct packed_field array = { .number = start - offset,
				      .size = (uint32_t)trace_field_count(present, raw),
				      .namesake = namesake };
	memcpy(out->str + offset, &array, sizeof(array));
	append_room(out, array.size * sizeof(array));
	for (size_t i = 0; i < array.size; i++)
		store_datum(trace_field_read(present, raw, i), 0, out, start + i * sizeof(array));
}

bool packed_field_is_array(const struct trace_field *field, const struct packed_field *packed)
{
	return namesake_at(field, packed->namesake)->is_array && packed->state == DATUM_READ;
}

size_t packed_field_count(const struct trace_field *field, const struct packed_field *packed)
{
	return packed_field_is_array(field, packed) ? packed->size : 1;
}

static const void *find_contents(const struct packed_field *packed)
{
	return (const char *)packed + packed->number;
}

struct datum packed_field_read(const struct trace_field *field, const struct packed_field *packed,
			       size_t index)
{
	bool is_array = packed_field_is_array(field, packed);
	field = namesake_at(field, packed->namesake);
	if (is_array)
		packed = (const struct packed_field *)find_contents(packed) + index;
	struct datum value = { &field->value, packed->state };
	if (trace_field_is_text(field))
		value.text = (struct bytes){ find_contents(packed), packed->size };
	else
		value.number = packed->number;
	return value;
}

int packed_field_compare(const struct trace_field *field, const struct packed_field *left,
			 const struct packed_field *right)
{
	size_t counts[] = { packed_field_count(field, left), packed_field_count(field, right) };
	int order = left->namesake - right->namesake;
	for (size_t i = 0; !order && i < MIN(counts[0], counts[1]); i++) {
		struct datum a = packed_field_read(field, left, i);
		struct datum b = packed_field_read(field, right, i);
		order = datum_compare(&a, &b);
	}
	return order ? order : (counts[0] > counts[1]) - (counts[0] < counts[1]);
}
