/* The tree of the calls that the kernel's function tracer has seen in one failing call. */
#pragma once

#include "trace/why/atlas.h"

enum {
	MAX_SIGHTING_DEPTH = 128
};

/* A function's entry with its return address, or else its return with its result. */
struct call_event {
	uint64_t function, value;
	bool is_return;
};

/*
 * A function that another has left by a tail call has the same return address. So the two are
 * siblings, and form a group, as do the calls of a loop.
 */
struct sighting {
	const char *name; /* From atlas_name(). */
	uint64_t function, return_address;
	GPtrArray *calls;
	bool has_result;
	uint64_t result;
};

/* A node that stands for no function, and whose first call is the first of @events. */
struct sighting *sighting_new(atlas *map, const struct call_event *events, guint count);
void sighting_free(struct sighting *seen);

static inline const struct sighting *sighting_call(const struct sighting *seen, guint index)
{
	return seen->calls->pdata[index];
}

/* How many calls from @first on are one group. */
guint sighting_group_size(const struct sighting *seen, guint first);
