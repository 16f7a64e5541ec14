/* How to read the hits of one site of a traced probe, or of an event that has no plan. */
#pragma once

#include "capture/traced_reader.h"

struct traced_site {
	struct event *event;
	const struct tracepoint *tracepoint;
	const struct plan_site *site; /* NULL without a plan. */
	char *label;
	GArray *columns; /* struct traced_column, without the hidden ones. */

	/* For entries and returns; NULL where there is none. */
	const struct trace_field *frame, *goroutine, *stack_end;
	unsigned popped;		 /* How far the stack pointer is above the entry's. */
	const struct traced_site *entry; /* The site with the arguments of this return. */
	bool needs_uretprobe;		 /* For an entry. */
	bool can_miss_return;	/* For an entry: only the return instructions are probed. */
	bool is_filtered_early; /* By the kernel; for an entry, its returns are. */
};

/* These two add the events' formats to @formats. */
struct traced_site *traced_site_new_plain(const struct event *event, tracepoint_set *formats,
					  GError **error);
/* The struct traced_site of each site of @probe's plan, in its order. */
GPtrArray *traced_sites_new(const struct traced_probe *probe, tracepoint_set *formats,
			    bool all_results, GError **error);
void traced_site_free(struct traced_site *traced);

bool traced_site_is_entry(const struct traced_site *traced);
bool traced_site_is_return(const struct traced_site *traced);
/* Whether its hits are never shown, and only serve those of other sites. */
bool traced_site_is_helper(const struct traced_site *traced);
