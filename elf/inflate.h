/* Decompression with a ceiling, so that a small file cannot ask for unbounded memory. */
#pragma once

#include <glib.h>

#include "base/reader.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB,
	COMPRESSION_XZ,
	COMPRESSION_ZSTD
};

/* By a file's first bytes. gzip counts as zlib. */
enum compression compression_of_file(struct bytes start);
/* How much a file of @stored bytes may inflate to: itself and all its sections together. */
size_t inflate_allowance(size_t stored);
/*
 * @size is what the data claims to inflate to, or 0 if it does not say. The result is taken from
 * *@allowance.
 */
GBytes *inflate_bytes(enum compression compression, struct bytes packed, uint64_t size,
		      size_t *allowance, GError **error);
