/*
 * The plan for a variable that is watched: which bytes it has, and how they are shown.
 *
 * The plan has one site, which is at no instruction. Its fields are the variable three times over,
 * and each copy is read from a made-up address, where the caller puts the bytes that it has seen.
 */
#pragma once

#include "probe/plan/plan.h"

enum {
	MAX_WATCHES = 4,     /* The processor has so many breakpoints... */
	MAX_WATCH_BYTES = 8, /* ...each for an aligned power of two up to this. */
};

/* The `argument` of each field. */
enum watch_moment {
	WATCH_OLD,
	WATCH_NEW,
	WATCH_LATER, /* In place of the new value, where that is in doubt. */
	WATCH_MOMENTS,
};

static inline uint64_t watch_moment_address(enum watch_moment moment)
{
	return (moment + UINT64_C(1)) << 16;
}

/* The bytes that a breakpoint has to cover. */
struct watched_memory {
	unsigned length;
	uint64_t own_bits; /* Of those bytes, read as a number. The others are its neighbours'. */
	const expr *in_kernel; /* Their address, from a symbol. NULL in a program. */
	uint64_t address;      /* In a program, at link time. */
	/* A library's variable, of which the program may have a copy that is used in its place. */
	const char *exported;
	uint64_t exported_offset;
};

static inline bool watched_memory_has_neighbours(const struct watched_memory *memory)
{
	return memory->own_bits != extend_bits(UINT64_MAX, memory->length * CHAR_BIT, false);
}

/* "VAR", or "FUNCTION VAR" for the variable that the name means there. Its event is the label. */
probe_spec *watch_spec_parse(const char *text, GError **error);
probe_plan *watch_plan_new(target *opened, const probe_spec *spec,
			   const struct plan_options *options, struct watched_memory *memory,
			   GError **error);
