/* kp's own file of resolved probes: what --export writes, and `probes.kp` in the cache. */
#pragma once

#include "probe/saved/saved_probe.h"

enum {
	EXPORT_VERSION = 2,
	EXPORT_MOST_BYTES = 16 << 20,
};

/* Both take or give an array of saved_probe. @name is for messages. */
char *export_format(const GPtrArray *probes);
GPtrArray *export_parse(const char *name, const char *text, size_t size, GError **error);

/* "-" is standard input or output. */
GPtrArray *export_read(const char *path, GError **error);
/* Atomic. Without @force, it replaces no file but an earlier export. */
bool export_write(const char *path, const GPtrArray *probes, bool force, GError **error);
