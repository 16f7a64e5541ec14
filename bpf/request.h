/* What one session asks of kp's BPF programs. */
#pragma once

#include "bpf/attachments.h"
#include "bpf/tallies.h"
#include "bpf/user_filter.h"
#include "events/event.h"

struct program_request {
	const hit_tables *tables;
	const GPtrArray *attachments; /* struct attachment, each with its event. */
	struct binding *known;
	enum sink sink;
	const struct event *output;	       /* For SINK_OUTPUT: open on every CPU. */
	const struct aggregation *aggregation; /* For SINK_TALLY. */
	const user_filter *filter;	       /* Or NULL. */
	GPtrArray *refused; /* Gets each struct hit_site that a link has to leave out. */
};
