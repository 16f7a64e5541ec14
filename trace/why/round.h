/* What the rounds of an inquiry share. trace/why/inquiry.h tells how they follow each other. */
#pragma once

#include "capture/capture.h"
#include "trace/why/findings.h"
#include "trace/why/results.h"
#include "trace/why/suspects.h"

struct inquiry_options {
	const char *name; /* NULL for every system call. */
	unsigned error;	  /* The errno to look for; 0 for any failure. */
	bool repeats;	  /* The command may be run again. */
	struct target_name image;
	/* It is never run. Each round has its target, its search, its cgroups and its messages. */
	const struct capture *model;
	/* Told at the end of each round that has probes, while their events are open. */
	void (*report_losses)(const struct capture *capture, const struct capture_losses *losses,
			      uint64_t lost);
};

typedef struct inquiry {
	const struct inquiry_options *options;
	target_set *targets;
	atlas *map;
	suspects *all;
	return_list *returns;
	GPtrArray *roots;
	findings *found;

	struct workload *workload; /* From round to round, if there is a command. */
	gint64 deadline;	   /* By g_get_monotonic_time(); 0 before the first round. */
	bool is_over;		   /* By a signal, the time, or the end of the tasks. */
	int signal;
	bool lacks_tracer;	 /* The function tracer could not be started. */
	bool has_gaps;		 /* It has lost records, and so perhaps failures. */
	uint64_t unseen_results; /* Calls that have left by a tail call into another file. */
	bool has_seen_start;	 /* The last round has started the command. */
	guint wishes_met;	 /* How many of the atlas's the last round has had. */
} inquiry;

struct round {
	inquiry *asking;
	struct capture capture;
	struct session *session;
	bool is_ending;
};

void round_begin(struct round *turn, inquiry *asking);
/* After capture_install(). If the tasks have ended meanwhile, it sets no error and no session. */
bool round_open(struct round *turn, enum session_mode mode, GError **error);
void round_announce(const struct round *turn);
/* Call it after each failure. It ends the round soon if other probes are needed, or none. */
void round_consider_ending(struct round *turn);
/* Removes the probes, and leaves the command running. */
bool round_end(struct round *turn, bool is_well, GError **error);

/* The root of that system call, which is added if it is new. NULL if there is no such call. */
struct root *inquiry_find_syscall(inquiry *asking, const char *name);
/* Whether a call of @asked that has returned @raw is one to explain. */
bool inquiry_takes(const inquiry *asking, const struct root *asked, uint64_t raw, int64_t *number);
/* Wants probes in @asked for a failure of which nothing has been seen. */
void inquiry_want_root(inquiry *asking, const struct root *asked);
