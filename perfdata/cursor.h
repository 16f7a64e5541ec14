/* A reader (base/reader.h) for the parts of a recording that keep the recorder's byte order. */
#pragma once

#include "base/reader.h"

struct cursor {
	struct reader reader;
	bool big_endian;
};

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value = (uint32_t)reader_uint(&cursor->reader, sizeof(value));
	return cursor->big_endian ? GUINT32_SWAP_LE_BE(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value = reader_uint(&cursor->reader, sizeof(value));
	return cursor->big_endian ? GUINT64_SWAP_LE_BE(value) : value;
}

/* A copy of the next @size bytes, up to the first NUL; "" if there are fewer. */
static inline char *cursor_text(struct cursor *cursor, uint64_t size)
{
	struct bytes bytes = reader_bytes(&cursor->reader, size);
	return bytes.data ? g_strndup((const char *)bytes.data, bytes.size) : g_strdup("");
}

/* A feature's string: its padded length, then the text. */
static inline char *cursor_string(struct cursor *cursor)
{
	return cursor_text(cursor, cursor_u32(cursor));
}
