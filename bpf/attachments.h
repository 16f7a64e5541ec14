/*
 * Sorts sites into as few links and events as BPF can tell apart.
 *
 * Each event in tracefs costs the kernel several waits for all CPUs, to open and to remove. So many
 * sites go into a link where they can (bpf/links.h). Otherwise one event carries the sites of many
 * tables, and its program looks the site up by the instruction pointer. Two sites that would look
 * alike go into different events.
 */
#pragma once

#include "bpf/attached.h"

/*
 * The struct attachment for all sites of @tables. Where two events share an instruction, the one
 * that is listed later must run first, and does if they are opened in this order.
 */
GPtrArray *attachments_new(const hit_tables *tables, struct link_choice choice,
			   struct binding *known, GError **error);
