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
	uint64_t memory = XZ_MEMORY_MOST;
	size_t read = 0;
	size_t written = 0;
	lzma_ret result = lzma_stream_buffer_decode(&memory, 0, NULL, packed.data, &read,
						    packed.size, out, &written, *size);
	*size = written;
	if (result == LZMA_OK)
		return INFLATED;
	return result == LZMA_BUF_ERROR ? NO_ROOM : DAMAGED;
}

static enum outcome inflate_zstd(struct bytes packed, void *out, size_t *size)
{
	*size = ZSTD_decompress(out, *size, packed.data, packed.size);
	if (!ZSTD_isError(*size))
		return INFLATED;
	return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : DAMAGED;
}

GBytes *inflate_bytes(enum compression compression, struct bytes packed, uint64_t size,
		      GError **error)
{
	size_t most = MAX(packed.size * INFLATE_RATIO_MOST, INFLATE_ALWAYS_ALLOWED);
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

	if (outcome == INFLATED && length && (!size || length == size))
		return g_bytes_new_take(g_realloc(g_steal_pointer(&out), length), length);
	if (outcome == NO_ROOM && (!size || !out))
		error_set(error, ERROR_LIMIT,
			  "it inflates to more than %d times its size, or than memory allows",
			  INFLATE_RATIO_MOST);
	else
		error_set(error, ERROR_BAD_DATA, "its compressed data is damaged or cut short");
	return NULL;
}
