/*
 * Appends to a GString without printf, for lines that are written once for each of millions of
 * events. A positive @width pads with blanks on the left, a negative one on the right.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

/* Makes @out longer by @size bytes, and returns them for the caller to fill. */
static inline char *append_room(GString *out, size_t size)
{
	size_t start = out->len;
	if (G_UNLIKELY(start + size >= out->allocated_len))
		g_string_set_size(out, start + size);
	out->len = start + size;
	out->str[out->len] = '\0';
	return out->str + start;
}

static inline void append_bytes(GString *out, const void *bytes, size_t size)
{
	memcpy(append_room(out, size), bytes, size);
}

static inline void append_text(GString *out, const char *text)
{
	append_bytes(out, text, strlen(text));
}

/* Nothing if @count is not positive. */
static inline void append_repeated(GString *out, char character, long count)
{
	if (count > 0)
		memset(append_room(out, (size_t)count), character, (size_t)count);
}

static inline void append_padded(GString *out, const char *text, size_t size, int width)
{
	append_repeated(out, ' ', width - (long)size);
	append_bytes(out, text, size);
	append_repeated(out, ' ', -width - (long)size);
}

/* text_append_printable(), with a short cut for plain ASCII. */
static inline void append_printable(GString *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (G_UNLIKELY(text[i] < ' ' || text[i] > '~')) {
			text_append_printable(out, text, size);
			return;
		}
	}
	append_bytes(out, text, size);
}

enum {
	APPEND_DIGITS_MOST = 24
};

/* Writes @number so that it ends at @end, and returns its start. */
static inline char *append_spell(char *end, uint64_t number, unsigned base)
{
	do {
		*--end = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	return end;
}

static inline void append_digits(GString *out, uint64_t number, unsigned base, int width)
{
	char digits[APPEND_DIGITS_MOST];
	char *end = digits + sizeof(digits);
	char *start = append_spell(end, number, base);
	append_padded(out, start, (size_t)(end - start), width);
}

static inline void append_unsigned(GString *out, uint64_t number, int width)
{
	append_digits(out, number, 10, width);
}

static inline void append_hex(GString *out, uint64_t number, int width)
{
	append_digits(out, number, 16, width);
}

static inline void append_signed(GString *out, int64_t number, int width)
{
	char digits[APPEND_DIGITS_MOST];
	char *end = digits + sizeof(digits);
	char *start = append_spell(end, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
	if (number < 0)
		*--start = '-';
	append_padded(out, start, (size_t)(end - start), width);
}

/* In decimal, with leading zeros up to @width digits. */
static inline void append_zero_padded(GString *out, uint64_t number, int width)
{
	char digits[APPEND_DIGITS_MOST];
	char *end = digits + sizeof(digits);
	char *start = append_spell(end, number, 10);
	append_repeated(out, '0', width - (end - start));
	append_bytes(out, start, (size_t)(end - start));
}
