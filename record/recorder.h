/* Writes what a sampler hands on to perf.data. */
#pragma once

#include "capture/capture.h"

struct recorder_options {
	const char *path;    /* "-" is stdout. */
	char *const *argv;   /* The command line, for the header. */
	int compression;     /* A zstd level, or 0. */
	bool skip_build_ids; /* And so the cache as well. */
	bool skip_cache;
	bool takes_all_builds; /* Not only the files that were hit. */
};

struct recorder_totals {
	uint64_t samples;
	uint64_t lost; /* By the kernel's PERF_RECORD_LOST records, which miss the last losses. */
	uint64_t throttled;    /* Times that the kernel held back a busy event. */
	uint64_t bytes;	       /* Written. */
	uint64_t record_bytes; /* Before compression. */
	GPtrArray *warnings;   /* The caller's array of owned strings, which is added to. */
};

/*
 * Runs @sampler, which has opened @session. A file is made only now, and is taken back if the
 * session never starts. A pipe that is closed ends the recording, which is no failure. @totals
 * count what was written, even after an error.
 */
bool recorder_run(struct capture *capture, struct session *session, struct sampler *sampler,
		  const struct recorder_options *options, struct recorder_totals *totals,
		  GError **error);
