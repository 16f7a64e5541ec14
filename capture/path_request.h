/* Plans a request for the path of a function's calls: its return, and the probes on its lines. */
#pragma once

#include "capture/state.h"

/* In place of capture_plan_probe(). Sets the `path` and the `stops` of @request too. */
bool capture_plan_path(struct capture *capture, struct capture_request *request, GError **error);
