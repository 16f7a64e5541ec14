/* Feeds the records of a running capture to a stream of hits, and hands those on as they come. */
#pragma once

#include "capture/capture.h"
#include "capture/replay.h"

struct live_sink {
	/* It also gets a HIT_PAUSE whenever nothing more comes for a moment, and at the end. */
	bool (*take)(void *context, struct hit *hit, GError **error);
	void (*started)(void *context);
	const bool *is_satisfied; /* If this turns true, the run ends. */
	void *context;
};

/* Runs @sampler, which has opened the events of @capture. Leaves out kp's own samples. */
bool live_run(struct capture *capture, struct sampler *sampler,
	      const struct replay_options *options, const struct live_sink *sink, GError **error);
