/* What the files of a capture share. capture/capture.h tells how one is used. */
#pragma once

#include "bpf/tallies.h"
#include "bpf/user_filter.h"
#include "capture/temporary.h"
#include "events/session.h"
#include "probe/plan/naming.h"
#include "probe/plan/path.h"
#include "probe/plan/watch.h"
#include "probe/resolve/targets.h"
#include "probe/saved/saved_probe.h"

enum capture_purpose {
	CAPTURE_COUNTS,
	CAPTURE_SAMPLES,
	CAPTURE_TALLIES, /* --by, --hist, --sum or --latency. */
};

/* Its part in a --latency. */
enum timing {
	TIMING_NONE,
	TIMING_FUNCTION,
	TIMING_BEGIN, /* The next request is the TIMING_END. */
	TIMING_END,
};

/* What a request is for. */
enum request_use {
	USE_HITS,
	USE_WATCH,  /* Its text is a variable. Then every request of the capture is one. */
	USE_PATH,   /* Its text is a function, whose returns are shown with their lines. */
	USE_IMPORT, /* Its text is a file, and it is no probe: see capture/imports.h. */
};

/* One -e or one probe. Its strings are borrowed, but for the filter. */
struct capture_request {
	const char *text;
	bool is_probe;
	enum image_kind kind; /* With `image`: the --exec or --module in effect. */
	const char *image;
	char *found_image;  /* What `image` points to, if kp has looked for the file; or NULL. */
	char *filter;	    /* Or NULL. */
	bool shares_filter; /* With the next request. It has to suit only one of them. */
	const saved_probe *imported; /* Or NULL. */
	enum timing timing;
	enum request_use use;
	GArray *functions; /* The entries (uint64_t) that its pattern stands for; or NULL. */

	/*
	 * A caller that has chosen the sites itself sets `spec`, `opened` and this, which then
	 * stands in for probe_plan_new().
	 */
	probe_plan *(*make_plan)(const struct capture_request *request,
				 const struct plan_options *options, GError **error);
	const void *plan_context;
	bool avoids_bpf; /* It reads only what tracefs can, so no program need be loaded. */

	/* Of a probe, from capture_plan() on. */
	probe_spec *spec;
	target *opened;
	probe_plan *plan;
	const struct backend *backend;
	predicate *parsed;	       /* Its filter. */
	struct watched_memory watched; /* For USE_WATCH. */
	path_plan *path;	       /* For USE_PATH... */
	struct capture_request *stops; /* ...with an implied request for its probes. */

	GPtrArray *events; /* From capture_install() on: its own, borrowed. */
};

/* The events that show the hits of a table. Either may be NULL. */
struct table_events {
	struct hit_table *table;
	hit_tables *set;
	struct event *event, *tail_event;
	bool keeps_perf_text;
	bool is_filtered; /* By the filter of its request. */
};

/* One key of --by. */
struct typed_key {
	const char *name;
	unsigned first; /* Among the fields of a tally. A whole value has one for each part that is
			   shown. */
	const value_shape *whole; /* Or NULL. */
};

struct capture {
	/* The caller sets these. */
	enum capture_purpose purpose;
	GPtrArray *requests; /* struct capture_request */
	struct session_target target;
	struct plan_options plan_options;
	struct search search;
	GArray *offered; /* struct target_name: where the builds of imported probes may be. */
	const char *user_filter_path;	    /* Of --bpf-filter, or NULL. */
	GPtrArray *cgroups;		    /* The value of each -G. */
	guint requests_before_cgroup;	    /* Before the last -G. */
	struct capture_request *graph_root; /* Or NULL. */
	unsigned graph_depth;		    /* 0 for the default. */
	bool prints_trees;
	bool has_stacks;       /* Samples are to have call stacks. */
	bool all_results;      /* As in struct errno_clues. */
	bool words_are_probes; /* So a word that names a program may be a misplaced command. */
	/* For CAPTURE_TALLIES: the names of the keys, the measured value and the summand. */
	const GPtrArray *tally_names;
	struct aggregation aggregation;
	void (*warn)(const char *format, ...) G_GNUC_PRINTF(1, 2);
	void (*inform)(const char *format, ...) G_GNUC_PRINTF(1, 2);

	/* From capture_plan() on. */
	GPtrArray *imports; /* For each file, an array of its saved_probe. */
	user_filter *user_filter;
	tracefs *fs;
	target_set *targets;
	event_namer *namer;
	temporary_probes *probes;
	pid_t guard;
	bool has_asked_for_bpf, has_told_cost;
	GError *no_bpf;	    /* Why it cannot be used. */
	unsigned chains;    /* How many numbers the plans so far have given to chains of steps. */
	GArray *typed_keys; /* struct typed_key */
	GPtrArray *expanded_names; /* What `tally_names` has become. */

	/* From capture_install() on. */
	GPtrArray *events; /* Those of the requests, and then the hidden ones that serve them. */
	GPtrArray *implied_requests; /* For the markers and probes that -e names. */
	GPtrArray
		*unfiltered_events; /* The names of those that a --bpf-filter does not apply to. */
	hit_tables *bpf_tables, *tracefs_tables;
	GArray *table_events; /* struct table_events, for the tables of both. */
	guint finished_tables;
	guint checked_tables; /* Those whose filter has been found to suit. */
	struct hit_writer *writer;
	struct bpf_source *bpf;
	struct tracefs_source *fallback;
	struct watch_source *watches;
	uint64_t counted_losses[LOSS_KINDS]; /* By capture_count_lost(). */
};

/* One backend adds up all the hits of a run. */
static inline hit_tables *capture_tally_tables(const struct capture *capture)
{
	return capture->no_bpf ? capture->tracefs_tables : capture->bpf_tables;
}
