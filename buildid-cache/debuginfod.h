/* Files from the servers in DEBUGINFOD_URLS. Without that variable, nothing here does anything. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum fetch_kind {
	FETCH_DEBUG,
	FETCH_EXECUTABLE,
	FETCH_SOURCE,
};

/* Called as a download goes on, with @total 0 if unknown, and then once with @what NULL. */
typedef void fetch_progress(const char *what, uint64_t done, uint64_t total);
void fetch_set_progress(fetch_progress *progress);

bool fetch_is_enabled(void);
/* The path of the downloaded file. @source is the absolute path for FETCH_SOURCE. */
char *fetch_file(enum fetch_kind kind, const char *build_id, const char *source, GError **error);
