/*
 * A cursor over untrusted little-endian bytes. Reading past the end gives zeros and sets `failed`,
 * so a parser can read a whole record and check once.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Bytes that something else owns. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

struct reader {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline void reader_fail(struct reader *reader)
{
	reader->at = reader->end;
	reader->failed = true;
}

static inline struct reader reader_start(struct bytes bytes, uint64_t offset)
{
	if (!bytes.data || offset > bytes.size)
		return (struct reader){ .failed = true };
	return (struct reader){ .at = bytes.data + offset, .end = bytes.data + bytes.size };
}

static inline size_t reader_left(const struct reader *reader)
{
	return (size_t)(reader->end - reader->at);
}

static inline void reader_skip(struct reader *reader, uint64_t size)
{
	if (G_UNLIKELY(size > reader_left(reader)))
		reader_fail(reader);
	else if (size)
		reader->at += size;
}

/* The next @size bytes; empty if there are fewer. */
static inline struct bytes reader_bytes(struct reader *reader, uint64_t size)
{
	const uint8_t *start = reader->at;
	reader_skip(reader, size);
	return reader->failed ? (struct bytes){ 0 } : (struct bytes){ start, size };
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t reader_uint(struct reader *reader, size_t size)
{
	uint64_t value = 0;
	if (G_UNLIKELY(!size || size > sizeof(value) || size > reader_left(reader))) {
		reader_fail(reader);
		return 0;
	}
	memcpy(&value, reader->at, size);
	reader->at += size;
	return GUINT64_FROM_LE(value);
}

static inline int64_t reader_int(struct reader *reader, size_t size)
{
	uint64_t value = reader_uint(reader, size);
	if (reader->failed)
		return 0;
	uint64_t sign = UINT64_C(1) << (size * 8 - 1);
	return (int64_t)((value ^ sign) - sign);
}

static inline uint8_t reader_u8(struct reader *reader)
{
	return (uint8_t)reader_uint(reader, 1);
}

static inline uint64_t reader_leb(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; reader->at < reader->end && shift < 128; shift += 7) {
		uint8_t byte = *reader->at++;
		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	reader_fail(reader);
	return 0;
}

static inline uint64_t reader_uleb(struct reader *reader)
{
	if (G_LIKELY(reader->at < reader->end && *reader->at < 0x80))
		return *reader->at++;
	return reader_leb(reader, false);
}

static inline int64_t reader_sleb(struct reader *reader)
{
	return (int64_t)reader_leb(reader, true);
}

/* A NUL-terminated string; "" if it does not end. */
static inline const char *reader_string(struct reader *reader)
{
	const uint8_t *start = reader->at;
	const uint8_t *nul = start ? memchr(start, 0, reader_left(reader)) : NULL;
	if (!nul) {
		reader_fail(reader);
		return "";
	}
	reader->at = nul + 1;
	return (const char *)start;
}
