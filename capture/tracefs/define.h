/* Adds the sites of a capture to tracefs, each with the inputs that kp computes its values from. */
#pragma once

#include "capture/state.h"
#include "capture/tracefs/inputs.h"
#include "perfdata/tracepoint.h"

/* Every definition starts with the index of its struct hit_site, and above that its part. */
#define SITE_FIELD "kp__site"

enum {
	SITE_INDEX_BITS = 22
};

struct defined_site {
	GArray *inputs; /* struct site_input; NULL at a tracepoint. */
	unsigned part_count;
	const struct tracepoint *format; /* Of the main part, which is hit last. */
};

/*
 * Appends the hidden events to the capture's, and their formats to @formats. Returns a struct
 * defined_site for each site of the capture's `tracefs_tables`.
 */
GArray *tracefs_define_sites(struct capture *capture, tracepoint_set *formats, GError **error);
