/* Hands on a sampler's records as they happen: decoded, named and in time order. */
#pragma once

#include "capture/capture.h"
#include "perfdata/sample.h"

/* Valid during the call. */
struct live_record {
	const struct perf_event_header *header;
	const struct event *event;
	struct sample sample; /* Or the sample id of another type of record. */
	const char *comm;     /* Of a sample's thread; not yet safe to show. */
};

struct live_sink {
	bool (*record)(void *context, const struct live_record *record, GError **error);
	/* Nothing more comes for a moment. */
	bool (*flush)(void *context, GError **error);
	void (*started)(void *context);
	const bool *is_satisfied; /* If this turns true, the run ends. */
	void *context;
};

/* Runs @sampler, which has opened the events of @capture. Leaves out kp's own samples. */
bool live_run(struct capture *capture, struct sampler *sampler, const struct live_sink *sink,
	      GError **error);
