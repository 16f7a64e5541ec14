/*
 * A plan that travels. It is made where the debug info is, for all that BPF can read, and is fitted
 * to the machine that imports it: to its copy of the file, its libc, and its backend.
 */
#pragma once

#include "probe/plan/implied.h"
#include "probe/saved/saved_probe.h"

/* As kp trace would plan @spec, with @options for its sites and limits. */
probe_plan *portable_plan_new(target *opened, probe_spec *spec, const struct plan_options *options,
			      GError **error);

/*
 * Stands in for probe_plan_with_implied(). @opened is this machine's copy of the build. A value
 * that the backend cannot read becomes unavailable, with a note.
 */
probe_plan *portable_plan_fit(const saved_probe *saved, const probe_spec *spec, target *opened,
			      const struct plan_options *options, struct implied_values wanted,
			      GError **error);
