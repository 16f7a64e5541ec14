/*
 * Collects the lines of each call that --path follows, and gives them out at its return.
 *
 * A call is known by its thread and its stack frame, so recursion, interrupts and threads do not
 * mix. One that never returns is dropped when the next begins in its frame.
 */
#pragma once

#include "base/json.h"
#include "capture/capture.h"
#include "capture/replay.h"

enum {
	MAX_PATH_LINES = 10000 /* Of one call. The last ones are kept. */
};

/* Valid until the next hit is taken. */
struct call_path {
	GPtrArray *lines; /* struct path_line */
	uint64_t dropped; /* Before those. */
	bool lacks_start;
	bool may_lack_hits;
	const path_plan *plan;
};

typedef struct paths paths;

/*
 * For the requests of @capture, before it runs. It takes over the target's choice of CPUs, which
 * then applies to returns: a call may have run some of its lines on another.
 */
paths *paths_new(struct capture *capture);
void paths_free(paths *known);

/* Takes a HIT_SAMPLE. NULL unless it is a return that is to be shown. */
const struct call_path *paths_take(paths *known, const struct hit *hit);

void call_path_print(const struct call_path *path, GString *out);
/* Sets "path", "complete" and "unfollowed". */
void call_path_set_json(const struct call_path *path, json_object *object);
