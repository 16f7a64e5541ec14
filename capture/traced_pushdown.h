/* Fits a filter to a traced probe, and decides whether the kernel can apply it. */
#pragma once

#include "capture/traced_filter.h"
#include "capture/traced_site.h"

/* What a filter may test besides the arguments. */
#define FILTER_COMM "comm"
#define FILTER_CPU "cpu"
#define FILTER_THREAD "common_pid"
#define FILTER_DURATION "duration"

/* Refuses a filter on what @sites do not have. Gives the kernel its @text where it can apply it. */
bool traced_sites_apply_filter(const GPtrArray *sites, const traced_filter *parsed,
			       const char *text, GError **error);
