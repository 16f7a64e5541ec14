#include "base/sort.h"

#include <stdint.h>

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS
};

void sort_by_leading_key(GArray *records)
{
	size_t words = g_array_get_element_size(records) / sizeof(uint64_t);
	size_t total = records->len * words;
	uint64_t *from = (void *)records->data;
	uint64_t differing = 0;
	uint64_t beyond_low_half = 0;
	for (size_t i = 0; i < total; i += words) {
		differing |= from[i] ^ from[0];
		beyond_low_half |= from[i] ^ (uint64_t)(int32_t)from[i];
	}
	/* As with x86's kernel, whose addresses lie at both ends. The low half has the same order.
	 */
	if (!beyond_low_half)
		differing &= UINT32_MAX;
	g_autofree uint64_t *spare = g_new(uint64_t, differing ? total : 0);
	uint64_t *to = spare;
	for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		shift += (unsigned)__builtin_ctzll(differing >> shift);
		size_t starts[DIGITS + 1] = { 0 };
		for (size_t i = 0; i < total; i += words)
			starts[(from[i] >> shift) % DIGITS + 1] += words;
		for (size_t digit = 1; digit < DIGITS; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < total; i += words) {
			size_t *next = &starts[(from[i] >> shift) % DIGITS];
			for (size_t word = 0; word < words; word++)
				to[*next + word] = from[i + word];
			*next += words;
		}
		uint64_t *sorted = to;
		to = from;
		from = sorted;
	}
	for (size_t i = 0; from == spare && i < total; i++)
		to[i] = from[i];
}
