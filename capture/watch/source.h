/*
 * The backend of a capture that watches variables. A trap at each write sends the bytes
 * (bpf/kernel/watch.h), capture/watch/history.h adds the old ones, and the capture's writer makes a
 * sample of the two. Its address lies in the instruction that wrote.
 */
#pragma once

#include "capture/perf/sampler.h"
#include "capture/state.h"

typedef struct watch_source watch_source;

/* For the requests of @capture, which have their tables. Appends a hidden event to its events. */
watch_source *watch_source_new(struct capture *capture, GError **error);
void watch_source_free(watch_source *source);

/* Once the session is open. */
bool watch_source_attach(watch_source *source, struct session *session, GError **error);
/* As capture_stream(). At the end it puts what was not seen into the doubts of the events. */
bool watch_source_stream(watch_source *source, struct sampler *sampler,
			 const struct sampler_sink *sink, GError **error);
