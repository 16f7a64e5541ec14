/* All that the cache holds: its listing, removal and pruning. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One of perf's entries, with the build's derived data if it is the build's first; or that alone.
 */
struct cached_build {
	char *build_id;
	char *origin; /* NULL if there is only derived data. */
	char *folder; /* Likewise. */
	bool has_derived;
	uint64_t file_bytes;	/* Copies. */
	uint64_t linked_bytes;	/* Hard links to files outside, which take no room. */
	uint64_t derived_bytes; /* Indexes. */
	int64_t last_used; /* In seconds since 1970; only as exact as the file system's atime. */
};

/* An array that owns its struct cached_build, by origin and then build ID. */
GPtrArray *inventory_read(GError **error);
/* Whether pruning must keep something: saved probes, or a file of them that cannot be read. */
bool cached_build_has_saved_probes(const struct cached_build *build);

/* These two need the store's lock, taken before inventory_read(). */
bool cached_build_remove(const struct cached_build *build, bool keep_saved_probes, GError **error);
/* Drops links that dangle, and links any build that is left without one. */
bool inventory_mend_links(GError **error);

/* Each limit is UINT64_MAX if there is none. */
struct prune_limits {
	uint64_t bytes;
	uint64_t seconds;
};

/* The builds, borrowed and least recently used first, that must go for the limits to hold. */
GPtrArray *inventory_choose_pruned(const GPtrArray *builds, struct prune_limits limits);
