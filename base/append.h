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
	char *room = out->str + start;
	out->len = start + size;
	room[size] = '\0';
	return room;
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

static inline unsigned append_count_digits(uint64_t number, unsigned base)
{
	unsigned bits = 64 - (unsigned)__builtin_clzll(number | 1);
	if (base == 16)
		return (bits + 3) / 4;
	unsigned count = 1;
	for (; number >= 10000; number /= 10000)
		count += 4;
	return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

/* Writes the last @count digits of @number, in base 10 or 16. */
static inline void append_spell(char *start, unsigned count, uint64_t number, unsigned base)
{
	for (; count--; number /= base)
		start[count] = "0123456789abcdef"[number % base];
}

static inline void append_unsigned(GString *out, uint64_t number, int width)
{
	unsigned count = append_count_digits(number, 10);
	append_repeated(out, ' ', width - (long)count);
	append_spell(append_room(out, count), count, number, 10);
	append_repeated(out, ' ', -width - (long)count);
}

static inline void append_hex(GString *out, uint64_t number, int width)
{
	unsigned count = append_count_digits(number, 16);
	append_repeated(out, ' ', width - (long)count);
	append_spell(append_room(out, count), count, number, 16);
	append_repeated(out, ' ', -width - (long)count);
}

static inline void append_signed(GString *out, int64_t number, int width)
{
	if (number < 0)
		g_string_append_printf(out, "%*" G_GINT64_FORMAT, width, number);
	else
		append_unsigned(out, (uint64_t)number, width);
}

/* In decimal, with leading zeros up to @width digits. */
static inline void append_zero_padded(GString *out, uint64_t number, int width)
{
	unsigned count = MAX(append_count_digits(number, 10), (unsigned)width);
	append_spell(append_room(out, count), count, number, 10);
}
