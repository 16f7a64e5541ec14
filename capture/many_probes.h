/*
 * What a run with many kprobes in tracefs needs besides. The kernel patches its code once for each
 * of them, and waits for all CPUs each time it removes one, so a thousand take many seconds.
 */
#pragma once

#include "bpf/attachments.h"
#include "capture/state.h"

/* Says how many places there are and how long they take, if that is noticeable; or refuses them. */
bool many_probes_announce(const struct capture *capture, const GPtrArray *attachments,
			  GError **error);
/* Warns of the struct hit_site that the kernel has refused, if there are any. */
void many_probes_report_refused(const struct capture *capture, const GPtrArray *sites);

/*
 * Arms the kprobes of @attachments, with progress and with an eye on Ctrl-C, and appends to @held
 * (int) what keeps them so. Opening and closing their events is quick from then on.
 */
bool many_probes_arm(const GPtrArray *attachments, GArray *held, GError **error);
void many_probes_disarm(GArray *held);
