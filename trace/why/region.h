/*
 * The instructions that an activation can have run, given the calls that it was seen to make.
 *
 * From the entry to the first call, from each call to the next, and from the last to an exit, the
 * path lies in a stretch: the code that leads from one to the other, past no call that the tracer
 * would have shown too.
 */
#pragma once

#include "trace/why/sighting.h"

enum {
	MAX_STRETCHES = 512
};

struct stretch {
	guint end;	    /* The call; NO_NODE in the last stretch. */
	guint first, count; /* Its group among the calls of the sighting. */
	bool *is_live;	    /* For each instruction. */
};

typedef struct region {
	struct routine *code;
	const struct sighting *seen; /* If it is NULL, one stretch has all the code. */
	bool goes_on;		     /* It has left by a tail call that was seen. */
	GArray *stretches;
} region;

/* NULL if no path fits @seen. */
region *region_new(atlas *map, struct routine *code, const struct sighting *seen, bool goes_on);
void region_free(region *area);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(region, region_free)

static inline struct stretch *region_stretch(const region *area, guint index)
{
	return &g_array_index(area->stretches, struct stretch, index);
}

/* Whether a path can go on past the instruction within a stretch, and whether it can leave there.
 */
bool region_passes(const region *area, guint op);
bool region_leaves_at(const region *area, guint op);
/* Has the next round probe what any path in it needs. Returns whether this round lacks some. */
bool region_want(const region *area, atlas *map);
