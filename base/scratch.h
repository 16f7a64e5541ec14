/* For libraries that read only from a path. */
#pragma once

#include "base/reader.h"

/* A file in memory, which ends with its last descriptor. */
typedef struct scratch_file {
	int descriptor;
	char path[32];
} scratch_file;

/* @what completes "cannot copy ...". */
scratch_file *scratch_file_new(struct bytes contents, const char *what, GError **error);
void scratch_file_free(scratch_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scratch_file, scratch_file_free)
