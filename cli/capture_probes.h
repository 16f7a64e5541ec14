/* The temporary probes of a capture. */
#pragma once

#include "cli/capture.h"

/* Opened on first use, which also clears away the probes of a kp that was killed. */
tracefs *capture_tracefs(struct capture *capture, GError **error);
bool capture_plan_probe(struct capture *capture, struct capture_request *request, GError **error);
/* These two append the new events to @events. */
bool capture_install_probe(struct capture *capture, const struct capture_request *request,
			   GPtrArray *events, GError **error);
/* @group is sdt_PROVIDER; both may be globs. */
bool capture_install_markers(struct capture *capture, const struct capture_request *request,
			     const char *group, const char *name, GPtrArray *events,
			     GError **error);
