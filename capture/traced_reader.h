/* Turns samples into the hits that kp trace shows: typed, filtered, and a return with its entry. */
#pragma once

#include "capture/traced_value.h"
#include "events/event.h"
#include "perfdata/sample.h"

/* Valid until the next is read. */
struct traced_hit {
	const struct event *event;
	const struct tracepoint *tracepoint; /* NULL for another type of event. */
	const struct plan_site *site;	     /* NULL for an event that was there before. */
	const char *label; /* "vfs_read%return", "handle:12" or an event's name. */
	const struct sample *sample;
	const char *comm;
	const struct traced_value *values;
	size_t value_count;
	bool is_return;
	bool is_tail_call;  /* The call goes on elsewhere, so it has no result or duration. */
	const char *callee; /* Where; or NULL. */
	bool has_duration;  /* Its entry was seen, and it has ended. */
	uint64_t duration;  /* In nanoseconds. */
};

/* A probe whose plan went through traced_plan_prepare(), and the events that it has become. */
struct traced_probe {
	const probe_spec *spec;
	const target *opened;
	const probe_plan *plan;
	const GPtrArray *events;
	const char *filter; /* Or NULL. */
};

typedef struct traced_reader traced_reader;

/* For @all_results, see traced_errno_rule(). */
traced_reader *traced_reader_new(bool all_results);
void traced_reader_free(traced_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(traced_reader, traced_reader_free)

/* What these are given is borrowed. Call them before the events are opened. */
bool traced_reader_add_event(traced_reader *reader, const struct event *event, GError **error);
/* Gives the filter to the kernel as well, if that has all that it needs. */
bool traced_reader_add_probe(traced_reader *reader, const struct traced_probe *probe,
			     GError **error);
tracepoint_set *traced_reader_tracepoints(const traced_reader *reader);

/* NULL for an entry, and for a hit that the filter refuses. Give samples in time order. */
const struct traced_hit *traced_reader_take(traced_reader *reader, const struct event *event,
					    const struct sample *sample, const char *comm);
void traced_reader_note_exit(traced_reader *reader, pid_t thread);
/* Any open call may have ended, and another begun in its place. */
void traced_reader_note_loss(traced_reader *reader);
/* The calls in programs that were nested too deep to have their return probed. */
uint64_t traced_reader_count_too_deep(const traced_reader *reader);
/* The calls in programs that have met none of their returns and tail calls. */
uint64_t traced_reader_count_unreturned(const traced_reader *reader);
/* The calls that left by a tail call, and that a filter on their result or duration dropped. */
uint64_t traced_reader_count_untested(const traced_reader *reader);
