/* Plans a request that watches a variable. */
#pragma once

#include "capture/state.h"

/* In place of capture_plan_probe(). */
bool capture_plan_watch(struct capture *capture, struct capture_request *request, GError **error);
