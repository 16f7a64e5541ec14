#include "perfdata/record_stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/text.h"
#include "perfdata/record_layout.h"

enum {
	WINDOW_SIZE = 256 * 1024, /* Holds any two records. */
	HEADER_SIZE = sizeof(struct perf_event_header),
};

struct window {
	uint8_t *data;
	size_t at, end;
};

struct record_stream {
	int fd;
	bool swapped;
	bool ended;
	uint64_t unread;     /* Of the size that was promised. */
	uint64_t end_offset; /* Of the window's end. */
	uint64_t offset;
	struct window file;
	struct damage *damage;
	uint64_t *aligned;

	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* In the file's window, which stands still until this is used up. */
	bool zstd_has_more;
	struct window inflated;
};

void damage_note(struct damage *damage, uint64_t offset, const char *format, ...)
{
	if (damage->count++ && offset >= damage->offset)
		return;
	va_list args;
	va_start(args, format);
	g_free(damage->first);
	damage->first = text_vformat(format, args);
	damage->offset = offset;
	va_end(args);
}

record_stream *record_stream_new(int fd, uint64_t offset, uint64_t size, bool swapped,
				 struct damage *damage)
{
	record_stream *stream = g_new(record_stream, 1);
	*stream = (record_stream){
		.fd = fd,
		.swapped = swapped,
		.unread = size,
		.end_offset = offset,
		.offset = offset,
		.file.data = g_malloc(WINDOW_SIZE),
		.damage = damage,
		.aligned = g_malloc(UINT16_MAX + 1),
	};
	return stream;
}

void record_stream_free(record_stream *stream)
{
	if (!stream)
		return;
	ZSTD_freeDStream(stream->zstd);
	g_free(stream->inflated.data);
	g_free(stream->file.data);
	g_free(stream->aligned);
	g_free(stream);
}

static size_t window_left(const struct window *window)
{
	return window->end - window->at;
}

/* Moves what is unread to the front, keeping its alignment. */
static void window_rewind(struct window *window)
{
	size_t start = window->at % 8;
	memmove(window->data + start, window->data + window->at, window_left(window));
	*window = (struct window){ window->data, start, start + window_left(window) };
}

static bool read_more(record_stream *stream, size_t wanted)
{
	struct window *file = &stream->file;
	window_rewind(file);
	while (window_left(file) < wanted && !stream->ended) {
		ssize_t got = read(stream->fd, file->data + file->end,
				   MIN(WINDOW_SIZE - file->end, stream->unread));
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			damage_note(stream->damage, stream->end_offset, "%s", g_strerror(errno));
		stream->ended = got <= 0;
		if (stream->ended)
			break;
		file->end += (size_t)got;
		stream->end_offset += (size_t)got;
		if (stream->unread != UINT64_MAX)
			stream->unread -= (size_t)got;
	}
	return window_left(file) >= wanted;
}

static inline bool fill(record_stream *stream, size_t wanted)
{
	return window_left(&stream->file) >= wanted || read_more(stream, wanted);
}

static inline struct perf_event_header peek(const record_stream *stream,
					    const struct window *window, size_t ahead)
{
	struct perf_event_header header;
	memcpy(&header, window->data + window->at + ahead, sizeof(header));
	if (G_UNLIKELY(stream->swapped))
		record_swap_header(&header);
	return header;
}

static struct perf_event_header *take(record_stream *stream, struct window *window,
				      struct perf_event_header header)
{
	void *record = window->data + window->at;
	if (window->at % 8)
		record = memcpy(stream->aligned, record, header.size);
	window->at += header.size;
	if (G_UNLIKELY(stream->swapped))
		memcpy(record, &header, sizeof(header));
	return record;
}

static bool is_common(struct perf_event_header header)
{
	return record_header_is_sound(&header) &&
	       (header.type <= PERF_RECORD_KERNEL_LAST ||
		(header.type == PERF_RECORD_FINISHED_ROUND && header.size == HEADER_SIZE));
}

/* Moves on to two likely records in a row, or one that ends the data. */
static void find_records(record_stream *stream)
{
	for (stream->file.at++; fill(stream, HEADER_SIZE); stream->file.at++) {
		struct perf_event_header header = peek(stream, &stream->file, 0);
		if (!is_common(header))
			continue;
		if (fill(stream, header.size + HEADER_SIZE)
			    ? is_common(peek(stream, &stream->file, header.size))
			    : window_left(&stream->file) == header.size)
			return;
	}
	stream->file.at = stream->file.end;
}

/* Only what follows a record of an unknown type shows that it is one, and not damage. */
static bool starts_record(record_stream *stream, struct perf_event_header header)
{
	if (!record_header_is_sound(&header))
		return false;
	if (G_LIKELY(record_type_is_known(header.type)))
		return true;
	if (!fill(stream, header.size + HEADER_SIZE))
		return window_left(&stream->file) >= header.size;
	struct perf_event_header next = peek(stream, &stream->file, header.size);
	return record_header_is_sound(&next);
}

static struct perf_event_header *next_in_file(record_stream *stream)
{
	for (;;) {
		stream->offset = stream->end_offset - window_left(&stream->file);
		if (!fill(stream, HEADER_SIZE))
			break;
		struct perf_event_header header = peek(stream, &stream->file, 0);
		if (!starts_record(stream, header)) {
			damage_note(stream->damage, stream->offset, "no record starts there");
			find_records(stream);
		} else if (fill(stream, header.size)) {
			return take(stream, &stream->file, header);
		} else {
			break;
		}
	}
	if (window_left(&stream->file) || window_left(&stream->inflated) ||
	    (stream->unread && stream->unread != UINT64_MAX))
		damage_note(stream->damage, stream->offset, "the data is cut off");
	stream->file.at = stream->file.end;
	stream->inflated.at = stream->inflated.end;
	stream->unread = 0;
	return NULL;
}

/* A lack of memory is no damage. It is fatal, as it is in g_malloc(). */
static void check_memory(bool has_enough)
{
	if (!has_enough)
		g_error("failed to allocate room to decompress the recording");
}

static void start_inflating(record_stream *stream, const struct perf_event_header *record)
{
	if (!stream->zstd) {
		stream->zstd = ZSTD_createDStream();
		check_memory(stream->zstd);
		stream->inflated.data = g_malloc(WINDOW_SIZE);
	}
	struct reader body =
		reader_start((struct bytes){ (const uint8_t *)record, record->size }, HEADER_SIZE);
	uint64_t size = reader_left(&body);
	if (record->type == PERF_RECORD_COMPRESSED2) {
		size = reader_uint(&body, sizeof(size));
		size = stream->swapped ? GUINT64_SWAP_LE_BE(size) : size;
	}
	size_t left = reader_left(&body);
	stream->packed =
		(ZSTD_inBuffer){ stream->file.data + stream->file.at - left, MIN(size, left), 0 };
	stream->zstd_has_more = true;
}

static void abandon_inflating(record_stream *stream, const char *reason)
{
	damage_note(stream->damage, stream->offset, "compressed data cannot be read (%s)", reason);
	ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
	stream->inflated.at = stream->inflated.end = 0;
	stream->zstd_has_more = false;
}

static struct perf_event_header *next_inflated(record_stream *stream)
{
	struct window *inflated = &stream->inflated;
	for (;;) {
		if (window_left(inflated) >= HEADER_SIZE) {
			struct perf_event_header header = peek(stream, inflated, 0);
			if (!record_header_is_sound(&header) ||
			    header.type == PERF_RECORD_AUXTRACE ||
			    header.type == PERF_RECORD_HEADER_TRACING_DATA)
				abandon_inflating(stream, "it holds no records");
			else if (window_left(inflated) >= header.size)
				return take(stream, inflated, header);
		}
		if (!stream->zstd_has_more)
			return NULL;
		window_rewind(inflated);
		ZSTD_outBuffer out = { inflated->data, WINDOW_SIZE, inflated->end };
		size_t result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
		inflated->end = out.pos;
		stream->zstd_has_more =
			stream->packed.pos < stream->packed.size || out.pos == out.size;
		check_memory(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
		if (ZSTD_isError(result))
			abandon_inflating(stream, ZSTD_getErrorName(result));
	}
}

struct perf_event_header *record_stream_next(record_stream *stream)
{
	for (;;) {
		struct perf_event_header *record = stream->zstd ? next_inflated(stream) : NULL;
		if (record)
			return record;
		record = next_in_file(stream);
		if (!record || (record->type != PERF_RECORD_COMPRESSED &&
				record->type != PERF_RECORD_COMPRESSED2))
			return record;
		start_inflating(stream, record);
	}
}

uint64_t record_stream_offset(const record_stream *stream)
{
	return stream->offset;
}

bool record_stream_payload(record_stream *stream, uint64_t size, GByteArray *out)
{
	while (size && fill(stream, 1)) {
		size_t piece = MIN(size, window_left(&stream->file));
		if (out)
			g_byte_array_append(out, stream->file.data + stream->file.at, (guint)piece);
		stream->file.at += piece;
		size -= piece;
	}
	if (size)
		damage_note(stream->damage, stream->offset, "the data is cut off");
	return !size;
}

static bool holds_record(const record_stream *stream, const struct window *window)
{
	return window_left(window) >= HEADER_SIZE &&
	       window_left(window) >= peek(stream, window, 0).size;
}

bool record_stream_wait(record_stream *stream, int milliseconds)
{
	if (holds_record(stream, &stream->file) || holds_record(stream, &stream->inflated) ||
	    stream->zstd_has_more || stream->ended)
		return true;
	return poll(&(struct pollfd){ stream->fd, POLLIN, 0 }, 1, milliseconds) > 0;
}
