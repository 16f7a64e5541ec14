/* The values of the options that record and trace share. */
#pragma once

#include "capture/perf/sampler.h"

/* Pages, or bytes with B, K, M or G; rounded up to a power of two pages. */
bool sampling_take_ring_size(struct sampler_options *options, const char *text, GError **error);
/* fp, dwarf, dwarf,BYTES or no. */
bool sampling_take_call_graph(struct sampler_options *options, const char *text, GError **error);
