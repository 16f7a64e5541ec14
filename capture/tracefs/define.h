/* Adds the sites of a capture to tracefs, each with the inputs that kp computes its values from. */
#pragma once

#include "capture/state.h"
#include "capture/tracefs/inputs.h"
#include "perfdata/tracepoint.h"

/* Every definition starts with the index of its struct hit_site. */
#define SITE_FIELD "kp__site"

struct defined_site {
	GArray *inputs; /* struct site_input */
	const struct tracepoint *format;
};

/*
 * Appends the hidden events to the capture's, and their formats to @formats. Returns a struct
 * defined_site for each site of the capture's `tracefs_tables`.
 */
GArray *tracefs_define_sites(struct capture *capture, tracepoint_set *formats, GError **error);
