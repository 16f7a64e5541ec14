/* The plans of one `kp probe` that adds or prints probes: resolved now, saved earlier or imported.
 */
#pragma once

#include "cli/probe/actions.h"
#include "probe/saved/saved_probe.h"

struct planned_item {
	char *text;
	target *opened; /* With @spec, if it was resolved now. */
	probe_spec *spec;
	saved_probe *saved; /* Otherwise. */
	probe_plan *plan;
	probe_plan *portable;  /* With --export; or NULL. */
	bool is_only_portable; /* No definition can say it, so `plan` is that. */
	GError *error;	       /* Only with --keep-going. */
};

/* An empty array that owns its struct planned_item. */
GArray *planned_new(void);
void planned_clear(struct planned_item *planned);
/* @program is where a program is on this machine. The result is valid until @all grows. */
struct planned_item *planned_add_saved(GArray *all, const saved_probe *saved, const char *program,
				       GError **error);
/* Each as a saved_probe, with the names that it has at this moment. */
GPtrArray *planned_as_saved(const GArray *all, bool for_export, GError **error);

/*
 * These add to @all what was saved for the request @spec, or under its %NAME, and return whether
 * there was any. If there was and it cannot be used, the reason replaces @error.
 */
bool probe_cache_recall(const struct probe_request *request, const image *found,
			const probe_spec *spec, GArray *all, GError **error);
bool probe_cache_recall_name(const struct probe_request *request, struct target_name name,
			     const probe_spec *spec, GArray *all, GError **error);
bool probe_import(const struct probe_request *request, GArray *all, GError **error);
