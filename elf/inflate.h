/* Decompression with a ceiling, so that a small file cannot ask for unbounded memory. */
#pragma once

#include <glib.h>

#include "base/reader.h"

/* Data may inflate to this multiple of its size, or to INFLATE_ALWAYS_ALLOWED if that is more. */
enum {
	INFLATE_RATIO_MOST = 100,
	INFLATE_ALWAYS_ALLOWED = 64 << 20
};

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB,
	COMPRESSION_XZ,
	COMPRESSION_ZSTD
};

/* By a file's first bytes. gzip counts as zlib. */
enum compression compression_of_file(struct bytes start);
/* @size is what the data claims to inflate to, or 0 if it does not say. */
GBytes *inflate_bytes(enum compression compression, struct bytes packed, uint64_t size,
		      GError **error);
