/* Puts BPF programs on the probes of a capture. */
#pragma once

#include "cli/capture.h"

struct watched_probe;

/* Adds @site to @probe, with @def in place of its own. Both are borrowed. */
void capture_watch_site(struct watched_probe *probe, const struct plan_site *site,
			const probe_def *def);
/*
 * For @event, which -e named. What a program answers holds for everyone who uses an event, so a
 * probe that is not kp's own is first swapped for a copy. Fails with ERROR_UNSUPPORTED if it is no
 * kprobe or uprobe.
 */
struct watched_probe *capture_watch_event(struct capture *capture, struct event *event,
					  GError **error);
/* For the entries and returns of @opened's functions, which are @probes from the index @first on.
 */
void capture_choose_pairing(GPtrArray *probes, guint first, const target *opened);
/* Says at which of @probes the filter runs: for a pair, at the end that has the arguments it reads.
 */
bool capture_place_filter(const struct capture *capture, GPtrArray *probes, GError **error);

/* The last step of capture_install(), if there is a --bpf-filter and nothing is aggregated. */
bool capture_prepare_filter(struct capture *capture, GError **error);
/* For each session, before it starts. These do nothing without a --bpf-filter. */
bool capture_attach_filter(struct capture *capture, struct session *session, GError **error);
/* Afterwards: warns of what the filter missed, and takes it off. capture_end() does so too. */
void capture_detach_filter(struct capture *capture);
