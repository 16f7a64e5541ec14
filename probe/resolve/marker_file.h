/* Finds the files that have a marker, among those that were added to the build-id cache. */
#pragma once

#include "buildid-cache/image.h"
#include "probe/spec/spec.h"

struct cached_marker {
	char *event; /* "sdt_PROVIDER:NAME" */
	char *path;
	char *build_id;
	bool is_current; /* That build is still at `path`. */
};

/* An array of struct cached_marker, by event and path, for all that @marker (NULL: any) matches. */
GArray *marker_list_cached(const struct probe_marker *marker, const struct search *search);

/*
 * The file to open for a marker that has no -x: its @FILE, or else the cached file that has it.
 * Fails, and names the files, if there are several.
 */
char *marker_find_file(const struct probe_marker *marker, const struct search *search,
		       GError **error);
