#include "perfdata/writer.h"

#include <zstd.h>

#include "base/error.h"
#include "perfdata/encode.h"
#include "perfdata/output.h"

enum {
	/* A record's size is a u16. These keep each kind of record under it. */
	IDS_PER_RECORD = 8000,
	PIPE_FEATURE_MOST_BYTES = 65000,
	COMPRESSED_PIECE_BYTES = 60000,
	/* Readers size their buffer by this, to hold a piece and the rest of the piece before. */
	INFLATED_BUFFER_BYTES = 512 * 1024,
};

struct written_event {
	struct perf_event_attr attr;
	char *name;
	GArray *ids;
};

struct perf_writer {
	output *out;
	GArray *events; /* struct written_event */
	GByteArray *features[PERF_FEATURE_END];
	uint64_t data_offset;
	uint64_t record_bytes;
	ZSTD_CCtx *compressor;
};

static void clear_event(void *data)
{
	struct written_event *event = data;
	g_free(event->name);
	g_array_unref(event->ids);
}

static const struct written_event *event_at(const perf_writer *writer, guint index)
{
	return &g_array_index(writer->events, struct written_event, index);
}

static struct bytes bytes_of(const GByteArray *array)
{
	return (struct bytes){ array->data, array->len };
}

perf_writer *perf_writer_new(const char *path, GError **error)
{
	output *out = output_open(path, error);
	if (!out)
		return NULL;
	perf_writer *writer = g_new0(perf_writer, 1);
	writer->out = out;
	writer->events = g_array_new(FALSE, FALSE, sizeof(struct written_event));
	g_array_set_clear_func(writer->events, clear_event);
	return writer;
}

void perf_writer_free(perf_writer *writer)
{
	if (!writer)
		return;
	for (int feature = 0; feature < PERF_FEATURE_END; feature++)
		g_clear_pointer(&writer->features[feature], g_byte_array_unref);
	ZSTD_freeCCtx(writer->compressor);
	g_array_unref(writer->events);
	output_free(writer->out);
	g_free(writer);
}

void perf_writer_add_event(perf_writer *writer, const struct perf_event_attr *attr,
			   const char *name, GArray *ids)
{
	struct written_event event = { *attr, g_strdup(name), g_array_ref(ids) };
	g_array_append_val(writer->events, event);
}

GByteArray *perf_writer_add_feature(perf_writer *writer, enum perf_feature feature)
{
	g_assert(!writer->features[feature]);
	return writer->features[feature] = g_byte_array_new();
}

void perf_writer_compress(perf_writer *writer, int level)
{
	writer->compressor = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level);
	const uint32_t fields[] = { 0, PERF_COMPRESSION_ZSTD, (uint32_t)level, 0,
				    INFLATED_BUFFER_BYTES };
	encode_bytes(perf_writer_add_feature(writer, PERF_FEATURE_COMPRESSED), fields,
		     sizeof(fields));
}

/* An event with more ids than a record holds is described several times over. */
static void encode_pipe_event(GByteArray *out, const struct written_event *event)
{
	for (guint first = 0; first < event->ids->len; first += IDS_PER_RECORD) {
		const uint64_t *ids = &g_array_index(event->ids, uint64_t, first);
		guint start = encode_record_begin(out, PERF_RECORD_HEADER_ATTR);
		encode_attr(out, &event->attr);
		encode_bytes(out, ids, MIN(event->ids->len - first, IDS_PER_RECORD) * sizeof(*ids));
		encode_record_end(out, start);

		g_autofree char *name = g_strndup(event->name, PIPE_FEATURE_MOST_BYTES);
		start = encode_record_begin(out, PERF_RECORD_EVENT_UPDATE);
		encode_u64(out, PERF_EVENT_UPDATE_NAME);
		encode_u64(out, ids[0]);
		encode_name(out, name, sizeof(uint64_t));
		encode_record_end(out, start);
	}
}

static void encode_pipe_feature(GByteArray *out, int feature, struct bytes body)
{
	guint start = encode_record_begin(out, PERF_RECORD_HEADER_FEATURE);
	encode_u64(out, (uint64_t)feature);
	encode_bytes(out, body.data, body.size);
	encode_record_end(out, start);
}

static void encode_pipe_tracing_data(GByteArray *out, struct bytes data)
{
	size_t padding = -data.size % sizeof(uint64_t);
	struct perf_record_tracing_data record = {
		.header = { .type = PERF_RECORD_HEADER_TRACING_DATA, .size = sizeof(record) },
		.size = (uint32_t)(data.size + padding),
	};
	encode_bytes(out, &record, sizeof(record));
	encode_bytes(out, data.data, data.size);
	encode_zeros(out, padding);
}

bool perf_writer_start(perf_writer *writer, GError **error)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct perf_pipe_header header = { PERF_MAGIC, sizeof(header) };
	encode_bytes(out, &header, sizeof(header));
	if (writer->out->is_file) {
		/* Room for the file format's header, in a record that says nothing here. */
		guint start = encode_record_begin(out, PERF_RECORD_FINISHED_ROUND);
		encode_zeros(out, sizeof(struct perf_file_header) - out->len);
		encode_record_end(out, start);
	}
	for (guint i = 0; i < writer->events->len; i++)
		encode_pipe_event(out, event_at(writer, i));
	for (int feature = PERF_FEATURE_HOSTNAME; feature < PERF_FEATURE_END; feature++) {
		const GByteArray *body = writer->features[feature];
		if (body && body->len <= PIPE_FEATURE_MOST_BYTES)
			encode_pipe_feature(out, feature, bytes_of(body));
	}
	encode_pipe_feature(out, PERF_FEATURE_END, (struct bytes){ 0 });
	if (writer->features[PERF_FEATURE_TRACING_DATA])
		encode_pipe_tracing_data(out,
					 bytes_of(writer->features[PERF_FEATURE_TRACING_DATA]));

	writer->data_offset = out->len;
	return output_append(writer->out, bytes_of(out), error);
}

/* The size of the records at the start of @records that fit whole into @most bytes. */
static size_t whole_records(struct bytes records, size_t most)
{
	size_t size = 0;
	for (struct perf_event_header header; size < records.size; size += header.size) {
		memcpy(&header, records.data + size, sizeof(header));
		if (size + header.size > most)
			break;
	}
	return size;
}

static bool append_plain(perf_writer *writer, struct bytes records, GError **error)
{
	output *out = writer->out;
	uint64_t before = out->size;
	if (output_append(out, records, error))
		return true;
	if (!out->is_file)
		return false;
	output_cut(out, before + whole_records(records, out->size - before));
	return error_hint(error, "The recording ends here. What it holds so far can be read.");
}

/* The record is not padded: to a reader, padding would be part of the stream. */
static bool append_compressed(perf_writer *writer, struct bytes piece, GError **error)
{
	g_autofree struct perf_event_header *record = g_malloc(UINT16_MAX);
	ZSTD_inBuffer in = { piece.data, piece.size, 0 };
	ZSTD_outBuffer out = { record, UINT16_MAX, sizeof(*record) };
	size_t left = ZSTD_compressStream2(writer->compressor, &out, &in, ZSTD_e_flush);
	if (left)
		return error_set(error, ERROR_SYSTEM, "cannot compress the recording: %s",
				 ZSTD_getErrorName(left));
	*record = (struct perf_event_header){ PERF_RECORD_COMPRESSED, 0, (uint16_t)out.pos };
	return append_plain(writer, (struct bytes){ (uint8_t *)record, out.pos }, error);
}

bool perf_writer_append(perf_writer *writer, struct bytes records, GError **error)
{
	writer->record_bytes += records.size;
	if (!writer->compressor)
		return append_plain(writer, records, error);

	/* Pieces end with a record where they can, so that a recording may end after any piece. */
	while (records.size) {
		size_t size = whole_records(records, COMPRESSED_PIECE_BYTES);
		size = size ? size : whole_records(records, UINT16_MAX);
		for (size_t done = 0; done < size; done += COMPRESSED_PIECE_BYTES) {
			struct bytes piece = { records.data + done,
					       MIN(size - done, COMPRESSED_PIECE_BYTES) };
			if (!append_compressed(writer, piece, error))
				return false;
		}
		records = (struct bytes){ records.data + size, records.size - size };
	}
	return true;
}

bool perf_writer_end_round(perf_writer *writer, GError **error)
{
	struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, 0, sizeof(round) };
	return append_plain(writer, (struct bytes){ (uint8_t *)&round, sizeof(round) }, error);
}

static void add_event_descriptions(perf_writer *writer)
{
	GByteArray *out = perf_writer_add_feature(writer, PERF_FEATURE_EVENT_DESC);
	encode_u32(out, writer->events->len);
	encode_u32(out, PERF_ATTR_SIZE_WRITTEN);
	for (guint i = 0; i < writer->events->len; i++) {
		const struct written_event *event = event_at(writer, i);
		encode_attr(out, &event->attr);
		encode_u32(out, event->ids->len);
		encode_string(out, event->name);
		encode_bytes(out, event->ids->data, event->ids->len * sizeof(uint64_t));
	}
}

/* These two append to @tail, which will follow the data that @header describes. */
static void encode_file_features(const perf_writer *writer, struct perf_file_header *header,
				 GByteArray *tail)
{
	struct perf_file_section section = { header->data.offset + header->data.size };
	for (int feature = 0; feature < PERF_FEATURE_END; feature++)
		section.offset += writer->features[feature] ? sizeof(section) : 0;

	g_autoptr(GByteArray) bodies = g_byte_array_new();
	for (int feature = 0; feature < PERF_FEATURE_END; feature++) {
		const GByteArray *body = writer->features[feature];
		if (!body)
			continue;
		header->features[0] |= UINT64_C(1) << feature;
		section = (struct perf_file_section){ section.offset + section.size, body->len };
		encode_bytes(tail, &section, sizeof(section));
		encode_bytes(bodies, body->data, body->len);
	}
	encode_bytes(tail, bodies->data, bodies->len);
}

static void encode_file_events(const perf_writer *writer, struct perf_file_header *header,
			       GByteArray *tail)
{
	uint64_t base = header->data.offset + header->data.size;
	g_autoptr(GByteArray) attrs = g_byte_array_new();
	encode_zeros(tail, -(base + tail->len) % sizeof(uint64_t));
	for (guint i = 0; i < writer->events->len; i++) {
		const struct written_event *event = event_at(writer, i);
		struct perf_file_section ids = { base + tail->len,
						 event->ids->len * sizeof(uint64_t) };
		encode_bytes(tail, event->ids->data, ids.size);
		encode_attr(attrs, &event->attr);
		encode_bytes(attrs, &ids, sizeof(ids));
	}
	header->attrs = (struct perf_file_section){ base + tail->len, attrs->len };
	encode_bytes(tail, attrs->data, attrs->len);
}

bool perf_writer_finish(perf_writer *writer, GError **error)
{
	output *out = writer->out;
	if (!out->is_file)
		return true;
	uint64_t data_end = out->size;
	struct perf_file_header header = {
		.magic = PERF_MAGIC,
		.size = sizeof(header),
		.attr_size = PERF_ATTR_SIZE_WRITTEN + sizeof(struct perf_file_section),
		.data = { writer->data_offset, data_end - writer->data_offset },
	};
	g_autoptr(GByteArray) tail = g_byte_array_new();
	add_event_descriptions(writer);
	encode_file_features(writer, &header, tail);
	encode_file_events(writer, &header, tail);
	if (output_append(out, bytes_of(tail), error) &&
	    output_rewrite_start(out, (struct bytes){ (uint8_t *)&header, sizeof(header) }, error))
		return true;
	output_cut(out, data_end);
	return error_hint(error, "All of its records can still be read.");
}

void perf_writer_discard(perf_writer *writer)
{
	if (writer->out->is_file)
		output_discard(writer->out);
}

uint64_t perf_writer_size(const perf_writer *writer)
{
	return writer->out->size;
}

uint64_t perf_writer_record_bytes(const perf_writer *writer)
{
	return writer->record_bytes;
}
