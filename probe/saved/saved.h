/*
 * The probes saved in the build-id cache. Each is in one of two files of its build's entry: perf's
 * `probes` if perf can use it, and otherwise `probes.kp`.
 */
#pragma once

#include "base/filter.h"
#include "probe/saved/saved_probe.h"

/*
 * Saves @probes, an array of saved_probe, in place of those with the same request or the same given
 * name. A failure saves none of them.
 */
bool saved_store(const GPtrArray *probes, GError **error);

/*
 * These return an array of saved_probe, entry by entry, with recorded SDT markers among them.
 * Without @build_id they take all builds, and without @wanted all probes; it is tried on each of
 * their events. Files that cannot be read are passed over, and the first sets @error.
 */
GPtrArray *saved_list(const char *build_id, const filter *wanted, GError **error);
GPtrArray *saved_delete(const char *build_id, const filter *wanted, GError **error);
/*
 * Those that were saved for the request @spec, or that it names as %GROUP:EVENT; never markers.
 * @found may be NULL, for all builds.
 */
GPtrArray *saved_find(const image *found, const probe_spec *spec, GError **error);
