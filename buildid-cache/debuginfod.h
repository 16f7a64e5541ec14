/* Files from the servers in DEBUGINFOD_URLS. Without that variable, nothing here does anything. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum fetch_kind {
	FETCH_DEBUG,
	FETCH_EXECUTABLE,
	FETCH_SOURCE,
};

bool fetch_is_enabled(void);
/* The path of the downloaded file. @source is the absolute path for FETCH_SOURCE. */
char *fetch_file(enum fetch_kind kind, const char *build_id, const char *source, GError **error);
