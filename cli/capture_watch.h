/* Describes the probes of a capture for the BPF programs. */
#pragma once

#include "bpf/watched.h"
#include "cli/capture.h"

/* A return is the end of a pair if @plan has entries for it. */
enum probe_side capture_side_of(const probe_plan *plan, const struct plan_site *site);
/* Adds @site to @probe, with @def in place of its own. Both are borrowed. */
void capture_watch_site(struct watched_probe *probe, target *opened, const struct plan_site *site,
			const probe_def *def);
/*
 * For @event, which -e named. What a program answers holds for everyone who uses an event, so a
 * probe that is not kp's own is first swapped for a copy. Fails with ERROR_UNSUPPORTED if it is no
 * kprobe or uprobe.
 */
struct watched_probe *capture_watch_event(struct capture *capture, struct event *event,
					  GError **error);
