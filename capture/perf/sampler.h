/* Samples a session's events into rings, and hands their records on. */
#pragma once

#include "capture/perf/sampler_options.h"
#include "events/ring.h"
#include "events/session.h"

struct sampler_sink {
	record_consumer records;
	/*
	 * Every ring has been read once more, so nothing can still come that is older than the
	 * newest record of the round before. If @is_last, nothing more comes at all.
	 */
	bool (*round)(void *context, bool is_last, GError **error);
	const bool *is_satisfied; /* If this turns true, the run ends. May be NULL. */
	void *context;
	void (*started)(void *context); /* The events are on. May be NULL. */
	bool wants_every_round;		/* Also those with no records, as it has other sources. */
	/* Until the last round, hits that kp adds up are held back from this time on. May be NULL.
	 */
	const uint64_t *horizon;
};

struct sampler;

/*
 * Opens the events of @session, which is in SESSION_SAMPLE mode, and adds one more at their end:
 * a dummy that reports tasks and their maps. Every record carries its event's id, pid and tid, time
 * and CPU. Records for the kernel, tasks and maps that exist already come first, with a zero id and
 * time. Free the sampler before the session.
 */
struct sampler *sampler_new(struct session *session, const struct sampler_options *options,
			    GError **error);
void sampler_free(struct sampler *sampler);
typedef struct sampler owned_sampler;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_sampler, sampler_free)

/* Starts the session, and returns once it has stopped. */
bool sampler_run(struct sampler *sampler, const struct sampler_sink *sink, GError **error);
/*
 * How many records of @event found their ring full. Before Linux 6.0 that is known only once the
 * run has ended, and only where each hit of a tracepoint is a sample. False if it is not known.
 */
bool sampler_count_lost(const struct event *event, uint64_t *lost);
