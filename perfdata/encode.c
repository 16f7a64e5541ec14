#include "perfdata/encode.h"

#include <string.h>

void encode_bytes(GByteArray *out, const void *data, size_t size)
{
	if (size)
		g_byte_array_append(out, data, (guint)size);
}

void encode_zeros(GByteArray *out, size_t size)
{
	g_autofree void *zeros = g_malloc0(size);
	encode_bytes(out, zeros, size);
}

void encode_u16(GByteArray *out, uint16_t value)
{
	encode_bytes(out, &value, sizeof(value));
}

void encode_u32(GByteArray *out, uint32_t value)
{
	encode_bytes(out, &value, sizeof(value));
}

void encode_u64(GByteArray *out, uint64_t value)
{
	encode_bytes(out, &value, sizeof(value));
}

static size_t padded_length(const char *text, size_t align)
{
	return (strlen(text) / align + 1) * align;
}

void encode_name(GByteArray *out, const char *text, size_t align)
{
	encode_bytes(out, text, strlen(text));
	encode_zeros(out, padded_length(text, align) - strlen(text));
}

void encode_string(GByteArray *out, const char *text)
{
	encode_u32(out, (uint32_t)padded_length(text, PERF_NAME_ALIGN));
	encode_name(out, text, PERF_NAME_ALIGN);
}

void encode_list(GByteArray *out, char *const *texts, guint count)
{
	encode_u32(out, count);
	for (guint i = 0; i < count; i++)
		encode_string(out, texts[i]);
}

void encode_attr(GByteArray *out, const struct perf_event_attr *attr)
{
	G_STATIC_ASSERT(sizeof(*attr) >= PERF_ATTR_SIZE_WRITTEN);
	struct perf_event_attr copy = *attr;
	copy.size = PERF_ATTR_SIZE_WRITTEN;
	encode_bytes(out, &copy, PERF_ATTR_SIZE_WRITTEN);
}

guint encode_record_begin_with(GByteArray *out, const void *record, size_t size)
{
	guint start = out->len;
	encode_bytes(out, record, size);
	return start;
}

guint encode_record_begin(GByteArray *out, uint32_t type)
{
	struct perf_event_header header = { .type = type };
	return encode_record_begin_with(out, &header, sizeof(header));
}

void encode_record_end(GByteArray *out, guint start)
{
	encode_zeros(out, (start - out->len) % sizeof(uint64_t));
	g_assert(out->len - start <= UINT16_MAX);
	uint16_t size = (uint16_t)(out->len - start);
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}
