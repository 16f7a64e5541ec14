/*
 * Sorts sites into as few events as BPF can tell apart.
 *
 * Removing an event takes the kernel far longer than removing one more site of it. So one event
 * carries the sites of many tables, and its program looks the site up by the instruction pointer.
 * Two sites that would look alike go into different events.
 */
#pragma once

#include "bpf/bind.h"
#include "bpf/layout.h"

/* One event that the programs run on. */
struct attachment {
	GPtrArray *sites;   /* struct hit_site */
	__u32 cookie;	    /* See struct site_key. */
	GHashTable *places; /* From each page offset to the struct hit_site there. */
	bool runs_last;	    /* As in struct event. */
	/* The caller sets it. It is kp's own, or else one of the kernel's tracepoints. */
	const struct event *event;
};

/*
 * The struct attachment for all sites of @tables. Where two share an instruction, the one that is
 * listed later must run first, and does if their events are opened in this order.
 */
GPtrArray *attachments_new(const hit_tables *tables, struct binding *known, GError **error);

static inline const struct hit_site *attachment_site(const struct attachment *attached, guint index)
{
	return attached->sites->pdata[index];
}
