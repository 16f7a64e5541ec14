/* What each event is asked to put into its samples. */
#pragma once

#include "capture/perf/sampler_options.h"
#include "events/event.h"

/* Sets up @events for sampling, and appends the dummy event that tracks tasks and maps. */
bool attributes_set(GPtrArray *events, const struct sampler_options *options, GError **error);
