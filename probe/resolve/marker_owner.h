/* Finds a marker in the programs that are being watched. */
#pragma once

#include "buildid-cache/image.h"
#include "probe/spec/spec.h"

bool marker_is_in_file(const struct probe_marker *marker, const char *path);
/* A path to the first file that @process runs code from and that has @marker; or NULL. */
char *marker_find_in_process(const struct probe_marker *marker, pid_t process,
			     const struct search *search);
