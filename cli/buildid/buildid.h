/* What the build ID commands share. */
#pragma once

#include "perfdata/recording.h"

/*
 * The struct recorded_file of each file that @input names with a build ID.
 * Reads @input to its end if it must. The array owns the strings.
 */
GArray *buildid_recorded_files(recording *input);
/* "BUILDID NAME" */
void buildid_print(const char *build_id, const char *name);
char *buildid_format_size(uint64_t bytes);

enum buildid_listing {
	BUILDID_LIST_NAMES,
	BUILDID_LIST_SIZES,
	BUILDID_LIST_JSON,
};

bool buildid_list_cache(enum buildid_listing listing, GError **error);
