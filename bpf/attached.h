/* One event or link that BPF programs run on, with its sites. */
#pragma once

#include "bpf/bind.h"
#include "bpf/layout.h"

enum {
	/* Up to this many, each site is attached in the plain way. */
	FEW_SITES = 32,
};

enum attach_way {
	ATTACH_EVENT,
	/* Links to kernel functions. */
	ATTACH_ENTRIES,
	ATTACH_RETURNS,
	ATTACH_CALLS, /* Each one's entry and its return. */
	/* A link to places in one file, for all processes. */
	ATTACH_PROGRAM,
};

/* One event or link that the programs run on. */
struct attachment {
	enum attach_way way;
	GPtrArray *sites; /* struct hit_site. For ATTACH_CALLS the entries, and then the returns. */

	/* For the map of sites, unless a cookie tells each: struct site_key, and the site's index.
	 */
	GArray *keys, *indexes;

	/* Of an event. */
	__u32 cookie;
	GHashTable *places; /* From the `place` of each key to the struct hit_site there. */
	bool runs_last;	    /* As in struct event. */
	/* The caller sets it. It is kp's own, or else one of the kernel's tracepoints. It is NULL
	 * if the kernel has refused all of the sites. */
	const struct event *event;

	/* Of a link: a __u64 for each place, which is that of the site with the same index. */
	GArray *addresses;
	GArray *cookies;   /* In a program. */
	GArray *functions; /* In the kernel. */
};

/* The links that a run can do with, if the kernel has them. */
struct link_choice {
	bool in_kernel, in_programs;
};

static inline const struct hit_site *attachment_site(const struct attachment *attached, guint index)
{
	return attached->sites->pdata[index];
}
