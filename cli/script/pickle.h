/*
 * Appends values in the format of Python's pickle module. Python loads these several times faster
 * than JSON, and as the very types that a handler is to get.
 */
#pragma once

#include "base/append.h"
#include "base/reader.h"

/* A container is PICKLE_MARK, its items (for a dict, keys and values in turn) and then its type. */
enum pickle_code {
	PICKLE_MARK = '(',
	PICKLE_TUPLE = 't',
	PICKLE_DIGITS = 'L',
	PICKLE_LIST = 'l',
	PICKLE_DICT = 'd',
	PICKLE_NONE = 'N',
	PICKLE_EMPTY_TUPLE = ')',
	PICKLE_TRUE = 0x88,
	PICKLE_FALSE = 0x89,
	PICKLE_FLOAT = 'G',
	PICKLE_STOP = '.', /* After the outermost value. */
	PICKLE_INT32 = 'J',
	PICKLE_LONG = 0x8a,
	PICKLE_STR = 0x8d, /* Of valid UTF-8. */
	PICKLE_BYTES = 0x8e,
	PICKLE_BYTEARRAY = 0x96,
};

static inline void pickle_code(GString *out, enum pickle_code code)
{
	*append_room(out, 1) = (char)code;
}

static inline void pickle_number(GString *out, uint64_t number, bool is_signed)
{
	uint64_t bits = GUINT64_TO_LE(number);
	if (number <= INT32_MAX) {
		pickle_code(out, PICKLE_INT32);
		append_bytes(out, &bits, sizeof(int32_t));
		return;
	}
	pickle_code(out, PICKLE_LONG);
	*append_room(out, 1) = sizeof(bits) + 1;
	append_bytes(out, &bits, sizeof(bits));
	*append_room(out, 1) = is_signed && (int64_t)number < 0 ? '\xff' : '\0';
}

static inline void pickle_real(GString *out, double real)
{
	uint64_t bits;
	memcpy(&bits, &real, sizeof(bits));
	bits = GUINT64_TO_BE(bits);
	pickle_code(out, PICKLE_FLOAT);
	append_bytes(out, &bits, sizeof(bits));
}

/* @type is one of the last three codes. */
static inline void pickle_data(GString *out, enum pickle_code type, struct bytes data)
{
	uint64_t size = GUINT64_TO_LE(data.size);
	pickle_code(out, type);
	append_bytes(out, &size, sizeof(size));
	if (data.size)
		append_bytes(out, data.data, data.size);
}

/* None for NULL. */
static inline void pickle_text(GString *out, const char *text)
{
	if (!text) {
		pickle_code(out, PICKLE_NONE);
		return;
	}
	g_autofree char *valid = g_str_is_ascii(text) ? NULL : g_utf8_make_valid(text, -1);
	text = valid ? valid : text;
	pickle_data(out, PICKLE_STR, (struct bytes){ (const uint8_t *)text, strlen(text) });
}
