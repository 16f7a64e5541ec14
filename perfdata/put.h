/*
 * Writes the parts of a line that is printed for each hit. Where base/append.h makes room for each
 * piece, here room is made once, and each call takes the place to write at and returns the next:
 *
 *	char *at = put_start(out, size + PUT_NUMBER_BYTES);
 *	at = put_bytes(at, name, size);
 *	at = put_decimal(at, number);
 *	put_end(out, at);
 *
 * Digits are worked out eight at a time, in the bytes of one word. Whole words are stored, so a
 * call may write past its text; put_start() leaves room for that.
 */
#pragma once

#include "base/append.h"

enum {
	PUT_NUMBER_BYTES = 21,
	PUT_SPARE_BYTES = 16,
};

#define PUT_EACH_BYTE UINT64_C(0x0101010101010101)

/* Makes room for @size bytes at the end of @out, which must be left alone until put_end(). */
static inline char *put_start(GString *out, size_t size)
{
	size_t start = out->len;
	if (G_UNLIKELY(start + size + PUT_SPARE_BYTES >= out->allocated_len))
		g_string_set_size(out, start + size + PUT_SPARE_BYTES);
	return out->str + start;
}

static inline void put_end(GString *out, char *at)
{
	out->len = (size_t)(at - out->str);
	*at = '\0';
}

static inline char *put_bytes(char *at, const void *bytes, size_t size)
{
	memcpy(at, bytes, size);
	return at + size;
}

/* The same, and quicker for a short text, if PUT_SPARE_BYTES can be read at @bytes. */
static inline char *put_padded_bytes(char *at, const void *bytes, size_t size)
{
	if (size > PUT_SPARE_BYTES)
		return put_bytes(at, bytes, size);
	memcpy(at, bytes, PUT_SPARE_BYTES);
	return at + size;
}

static inline char *put_text(char *at, const char *text)
{
	return put_bytes(at, text, strlen(text));
}

/* The last @count of eight @digits, which have the first in their lowest byte. */
static inline char *put_digits(char *at, uint64_t digits, unsigned count)
{
	digits = GUINT64_TO_LE(digits >> (64 - 8 * count));
	memcpy(at, &digits, sizeof(digits));
	return at + count;
}

/* Splits @number, which is below 10^8, in halves three times; the products stand for divisions. */
static inline uint64_t put_spell_decimal(uint32_t number)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	return (tens | (twos - 10 * tens) << 8) + '0' * PUT_EACH_BYTE;
}

static inline uint64_t put_spell_hex(uint32_t number)
{
	uint64_t digits = number;
	digits = (digits | digits << 16) & UINT64_C(0x0000ffff0000ffff);
	digits = (digits | digits << 8) & UINT64_C(0x00ff00ff00ff00ff);
	digits = GUINT64_SWAP_LE_BE((digits | digits << 4) & 0xf * PUT_EACH_BYTE);
	uint64_t letters = (digits + 6 * PUT_EACH_BYTE) >> 4 & PUT_EACH_BYTE;
	return digits + '0' * PUT_EACH_BYTE + ('a' - '0' - 10) * letters;
}

/* In @count digits, which must be enough. */
static inline char *put_zero_padded(char *at, uint64_t number, unsigned count)
{
	if (G_LIKELY(count <= 8))
		return put_digits(at, put_spell_decimal((uint32_t)number), count);
	append_spell(at, count - 8, number / 100000000, 10);
	return put_digits(at + count - 8, put_spell_decimal(number % 100000000), 8);
}

static inline char *put_decimal(char *at, uint64_t number)
{
	return put_zero_padded(at, number, append_count_digits(number, 10));
}

static inline char *put_hex(char *at, uint64_t number)
{
	unsigned count = append_count_digits(number, 16);
	if (count > 8)
		at = put_digits(at, put_spell_hex((uint32_t)(number >> 32)), count - 8);
	return put_digits(at, put_spell_hex((uint32_t)number), MIN(count, 8));
}
