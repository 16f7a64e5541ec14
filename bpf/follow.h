/* Tells the BPF programs what a session watches: its tasks and their children, CPUs and cgroups. */
#pragma once

#include "bpf/layout.h"
#include "bpf/library.h"
#include "events/session.h"

/* Whether BPF can tell the tasks of @target from others. */
bool follow_check_target(const struct session_target *target, GError **error);

/* Before @object is loaded. */
bool follow_configure(struct bpf_object *object, struct program_settings *settings,
		      const struct session *session, GError **error);
bool follow_configure_cgroup(struct program_settings *settings, const char *name, __u64 *id,
			     GError **error);
/* Afterwards. Adds each struct bpf_link that it makes to @links. */
bool follow_start(struct bpf_object *object, const struct session *session, GPtrArray *links,
		  GError **error);
