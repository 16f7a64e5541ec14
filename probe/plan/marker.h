/* SDT markers as probes. */
#pragma once

#include "elf/sdt.h"
#include "probe/plan/plan.h"

/* A site for every note in @opened that the POINT_MARKER of @spec matches. */
probe_plan *marker_plan_new(target *opened, const probe_spec *spec,
			    const struct plan_options *options, GError **error);
/* Whether @spec names the argument @expression, and every site of its @plan left that out. */
bool marker_omission_is_fatal(const probe_plan *plan, const probe_spec *spec,
			      const char *expression);

/* The site of one note with all of its arguments. It has no definition if it cannot be probed. */
struct plan_site *marker_site_new(target *opened, const struct sdt_note *note);
/* The notes of @opened, by provider, name and address. */
GArray *marker_notes(target *opened, GError **error);
bool marker_matches(const struct probe_marker *marker, const struct sdt_note *note);
/* "sdt_PROVIDER:NAME", as the event is called and as the marker may be typed. */
char *marker_event_name(const struct sdt_note *note);
/* For definitions that other tools may enable: notes a semaphore that only kp can raise. */
void marker_note_for_other_tools(const target *opened, probe_plan *plan);
