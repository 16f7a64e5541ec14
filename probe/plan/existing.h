/* Plans for events that exist already, so that a backend can read them as it reads any probe. */
#pragma once

#include "events/event.h"
#include "probe/plan/backend.h"

/*
 * A site for each of @defs (probe_def), the definitions of one event, with a field for each of
 * their arguments. Fails with ERROR_UNSUPPORTED if @chosen cannot fetch one of them.
 */
probe_plan *probe_plan_of_definitions(const GPtrArray *defs, const struct backend *chosen,
				      GError **error);

/* One site without a definition, whose fields are read from the record of the kernel's @event. */
probe_plan *probe_plan_of_tracepoint(const struct event *event, GError **error);
