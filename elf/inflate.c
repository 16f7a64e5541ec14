#include "elf/inflate.h"

#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"

enum outcome {
	INFLATED,
	NO_ROOM,
	DAMAGED
};

enum {
	ZLIB_OR_GZIP = MAX_WBITS + 32,
	XZ_MEMORY_MOST = 256 << 20
};

/* A small file can be mostly zeros. Debug info of any size packs by less than twenty times. */
enum {
	ALWAYS_ALLOWED = 16 << 20,
	SMALL_RATIO = 100,
	SMALL_ALLOWED_MOST = 512 << 20,
	LARGE_RATIO = 20,
};

size_t inflate_allowance(size_t stored)
{
	size_t small = CLAMP(stored * SMALL_RATIO, ALWAYS_ALLOWED, SMALL_ALLOWED_MOST);
	return MAX(small, stored * LARGE_RATIO);
}

enum compression compression_of_file(struct bytes start)
{
	if (start.size < 6)
		return COMPRESSION_NONE;
	if (!memcmp(start.data, "\x1f\x8b", 2))
		return COMPRESSION_ZLIB;
	if (!memcmp(start.data, "\xfd\x37zXZ", 5))
		return COMPRESSION_XZ;
	return memcmp(start.data, "\x28\xb5\x2f\xfd", 4) ? COMPRESSION_NONE : COMPRESSION_ZSTD;
}

static enum outcome inflate_zlib(struct bytes packed, void *out, size_t *size)
{
	z_stream stream = { .next_in = packed.data,
			    .avail_in = (uInt)MIN(packed.size, UINT_MAX),
			    .next_out = out,
			    .avail_out = (uInt)MIN(*size, UINT_MAX) };
	if (inflateInit2(&stream, ZLIB_OR_GZIP) != Z_OK)
		return DAMAGED;
	int result = inflate(&stream, Z_FINISH);
	*size = stream.total_out;
	inflateEnd(&stream);
	if (result == Z_STREAM_END)
		return INFLATED;
	return stream.avail_out ? DAMAGED : NO_ROOM;
}

static enum outcome inflate_xz(struct bytes packed, void *out, size_t *size)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	if (lzma_stream_decoder(&stream, XZ_MEMORY_MOST, 0) != LZMA_OK)
		return DAMAGED;
	stream.next_in = packed.data;
	stream.avail_in = packed.size;
	stream.next_out = out;
	stream.avail_out = *size;
	lzma_ret result = lzma_code(&stream, LZMA_FINISH);
	*size = stream.total_out;
	lzma_end(&stream);
	if (result == LZMA_STREAM_END)
		return INFLATED;
	return stream.avail_out ? DAMAGED : NO_ROOM;
}

static enum outcome inflate_zstd(struct bytes packed, void *out, size_t *size)
{
	*size = ZSTD_decompress(out, *size, packed.data, packed.size);
	if (!ZSTD_isError(*size))
		return INFLATED;
	return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : DAMAGED;
}

GBytes *inflate_bytes(enum compression compression, struct bytes packed, uint64_t size,
		      size_t *allowance, GError **error)
{
	size_t most = *allowance;
	size_t length = size ? size : most;
	/* Pages that are never written cost nothing, so one call can fill a buffer of the limit. */
	g_autofree void *out = length <= most ? g_try_malloc(length) : NULL;
	enum outcome outcome = NO_ROOM;
	if (out && compression == COMPRESSION_ZLIB)
		outcome = inflate_zlib(packed, out, &length);
	else if (out && compression == COMPRESSION_XZ)
		outcome = inflate_xz(packed, out, &length);
	else if (out)
		outcome = inflate_zstd(packed, out, &length);

	if (outcome == INFLATED && length && (!size || length == size)) {
		*allowance -= length;
		return g_bytes_new_take(g_realloc(g_steal_pointer(&out), length), length);
	}
	if (outcome == NO_ROOM && (!size || !out))
		error_set(
			error, ERROR_LIMIT,
			"it inflates to more than the %zu MiB that its file's size or memory allows",
			most >> 20);
	else
		error_set(error, ERROR_BAD_DATA, "its compressed data is damaged or cut short");
	return NULL;
}
