/* A probe that perf's own counters count: plain definitions, and at most the kernel's filter. */
#pragma once

#include "capture/state.h"

/* Adds the planned @request, and appends its events to the capture's. */
bool counted_probe_add(struct capture *capture, const struct capture_request *request,
		       GError **error);
