#include "perfdata/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "perfdata/off_cpu.h"
#include "perfdata/record_layout.h"
#include "perfdata/record_stream.h"

enum {
	SECTION_BYTES_MOST = 1 << 30,
	SECTION_SIZE = sizeof(struct perf_file_section),
};

struct recording {
	char *name;
	int fd;
	uint64_t file_size;
	bool swapped;
	bool unfinished;    /* The recorder never wrote the size of the data. */
	unsigned next_part; /* In a folder, the N of the next data.N. */
	uint64_t id_bytes;  /* Read so far, over all events. */
	struct recording_layout layout;
	struct recorded_events events;
	struct recording_info info;
	struct damage damage;
	struct unknown_records unknown;
	record_stream *stream;
	struct recorded first; /* Read while looking for the end of a pipe's head. */
	uint64_t last_id;
	const struct recorded_event *last_event;
};

static struct cursor cursor_over(const recording *input, const void *data, size_t size)
{
	return (struct cursor){ reader_start((struct bytes){ data, size }, 0),
				input->layout.is_big_endian };
}

static struct perf_file_section take_section(struct cursor *cursor)
{
	struct perf_file_section section = { .offset = cursor_u64(cursor) };
	section.size = cursor_u64(cursor);
	return section;
}

/* NULL if the file does not hold @section. */
static uint8_t *load_section(const recording *input, struct perf_file_section section)
{
	if (section.offset > input->file_size || section.size > input->file_size - section.offset ||
	    section.size > SECTION_BYTES_MOST)
		return NULL;
	g_autofree uint8_t *data = g_malloc(section.size + 1);
	ssize_t got = pread(input->fd, data, section.size, (off_t)section.offset);
	return got == (ssize_t)section.size ? g_steal_pointer(&data) : NULL;
}

static void take_feature(recording *input, uint64_t feature, struct cursor body, uint64_t offset)
{
	g_autoptr(GError) error = NULL;
	struct bytes bytes = { body.reader.at, reader_left(&body.reader) };
	if (feature >= PERF_FEATURE_END)
		return;
	if (feature == PERF_FEATURE_TRACING_DATA && bytes.size &&
	    !recorded_events_read_formats(&input->events, bytes, &error))
		damage_note(&input->damage, offset, "%s", error->message);
	else if (feature == PERF_FEATURE_EVENT_DESC && bytes.size)
		recorded_events_read_names(&input->events, &body);
	recording_info_read(&input->info, (unsigned)feature, &body);
	if (body.reader.failed)
		damage_note(&input->damage, offset, "feature %" PRIu64 " ends early", feature);
}

static void read_features(recording *input, uint64_t bits, uint64_t offset)
{
	for (unsigned feature = 0; feature < PERF_FEATURE_END; feature++) {
		if (!(bits >> feature & 1))
			continue;
		g_autofree uint8_t *entry =
			load_section(input, (struct perf_file_section){ offset, SECTION_SIZE });
		struct cursor cursor = cursor_over(input, entry, SECTION_SIZE);
		struct perf_file_section section = take_section(&cursor);
		g_autofree uint8_t *body = entry ? load_section(input, section) : NULL;
		if (body)
			take_feature(input, feature, cursor_over(input, body, section.size),
				     section.offset);
		else
			damage_note(&input->damage, MAX(offset, input->file_size),
				    "the features at the end are cut off");
		offset += SECTION_SIZE;
	}
}

static bool read_attr(recording *input, struct cursor *attrs, uint64_t entry_size)
{
	struct bytes attr = reader_bytes(&attrs->reader, entry_size - SECTION_SIZE);
	struct perf_file_section section = take_section(attrs);
	/* Sections may overlap, and would otherwise multiply the memory that a small file takes. */
	input->id_bytes += section.size;
	g_autofree uint8_t *ids =
		input->id_bytes <= input->file_size ? load_section(input, section) : NULL;
	return ids && !attrs->reader.failed &&
	       recorded_events_add(&input->events, attr, cursor_over(input, ids, section.size));
}

/* The map is an array of longs, so a 32-bit big-endian recorder has the first bits on the left. */
static uint64_t take_feature_bits(struct cursor *header)
{
	uint64_t bits = cursor_u64(header);
	return header->big_endian && !(uint32_t)bits ? bits >> 32 : bits;
}

/* The pipe format's records start where the descriptor stands, at @offset. */
static bool read_pipe_head(recording *input, uint64_t offset, uint64_t size, GError **error)
{
	input->layout.is_pipe = true;
	input->layout.is_live = lseek(input->fd, 0, SEEK_CUR) < 0;
	input->stream = record_stream_new(input->fd, offset, size, input->swapped, &input->damage);
	for (struct recorded record; !input->first.header && recording_next(input, &record);)
		if (input->events.list->len)
			input->first = record;
	if (input->events.list->len)
		return true;
	return recording_check(input, error) &&
	       error_set(error, ERROR_BAD_DATA, "%s ends before its list of events", input->name);
}

/* kp describes its events in the pipe format too, between the header and the data: see writer.h. */
static bool has_pipe_head(const recording *input)
{
	struct perf_file_section type = { sizeof(struct perf_file_header), sizeof(uint32_t) };
	g_autofree uint8_t *bytes = load_section(input, type);
	struct cursor cursor = cursor_over(input, bytes, type.size);
	return bytes && cursor_u32(&cursor) == PERF_RECORD_HEADER_ATTR;
}

static bool read_file_header(recording *input, GError **error)
{
	struct perf_file_section whole = { 0, sizeof(struct perf_file_header) };
	g_autofree uint8_t *bytes = load_section(input, whole);
	struct cursor header = cursor_over(input, bytes, whole.size);
	reader_skip(&header.reader, sizeof(struct perf_pipe_header));
	uint64_t entry_size = cursor_u64(&header);
	struct perf_file_section section = take_section(&header);
	struct perf_file_section data = take_section(&header);
	take_section(&header);

	g_autofree uint8_t *table = load_section(input, section);
	struct cursor attrs = cursor_over(input, table, section.size);
	bool sound = bytes && table && section.size && data.offset <= input->file_size;
	while (sound && reader_left(&attrs.reader))
		sound = read_attr(input, &attrs, entry_size);
	if (!table && has_pipe_head(input)) {
		damage_note(&input->damage, input->file_size, "the tables at the end are cut off");
		lseek(input->fd, (off_t)whole.size, SEEK_SET);
		return read_pipe_head(input, whole.size, data.offset + data.size - whole.size,
				      error);
	}
	if (!sound)
		return error_set(error, ERROR_BAD_DATA,
				 "%s is damaged or cut off: its list of events, at offset %" PRIu64
				 ", cannot be read",
				 input->name, section.offset);

	input->layout.data_offset = data.offset;
	input->layout.data_size = data.size;
	input->unfinished = !data.size && input->file_size > data.offset;
	if (data.size)
		read_features(input, take_feature_bits(&header), data.offset + data.size);
	lseek(input->fd, (off_t)data.offset, SEEK_SET);
	input->stream =
		record_stream_new(input->fd, data.offset, data.size ? data.size : UINT64_MAX,
				  input->swapped, &input->damage);
	return true;
}

static size_t read_fully(int fd, void *buffer, size_t size)
{
	size_t done = 0;
	while (done < size) {
		ssize_t got = read(fd, (char *)buffer + done, size - done);
		if (got > 0)
			done += (size_t)got;
		else if (!got || errno != EINTR)
			break;
	}
	return done;
}

/* The file format has its features at the end, so one that comes through a pipe is stored first. */
static bool spool(recording *input, const struct perf_pipe_header *start, GError **error)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "kp-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
	bool stored =
		fd >= 0 && !unlink(path) && write(fd, start, sizeof(*start)) == sizeof(*start);
	char buffer[UINT16_MAX + 1];
	for (size_t size; stored && (size = read_fully(input->fd, buffer, sizeof(buffer)));)
		stored = write(fd, buffer, size) == (ssize_t)size;
	if (!stored)
		error_set_errno(error, fd < 0 ? errno : ENOSPC, "cannot store %s in %s",
				input->name, g_get_tmp_dir());
	close(input->fd);
	input->fd = fd;
	return stored;
}

static bool read_head(recording *input, GError **error)
{
	struct perf_pipe_header start = { 0 };
	size_t size = read_fully(input->fd, &start, sizeof(start));
	input->swapped = start.magic == GUINT64_SWAP_LE_BE(PERF_MAGIC);
	input->layout.is_big_endian = input->swapped != (G_BYTE_ORDER == G_BIG_ENDIAN);
	if (!size)
		return error_set(error, ERROR_BAD_DATA, "%s is empty", input->name);
	if (start.magic != PERF_MAGIC && !input->swapped) {
		error_set(error, ERROR_BAD_DATA, "%s is not a perf.data recording", input->name);
		return error_hint(error, "Make one with: kp record");
	}
	if (start.size == (input->swapped ? GUINT64_SWAP_LE_BE(sizeof(start)) : sizeof(start)))
		return read_pipe_head(input, sizeof(start), UINT64_MAX, error);

	if (lseek(input->fd, 0, SEEK_END) < 0 && !spool(input, &start, error))
		return false;
	struct stat status = { 0 };
	fstat(input->fd, &status);
	input->file_size = (uint64_t)status.st_size;
	input->layout.modified = status.st_mtime;
	return read_file_header(input, error);
}

recording *recording_open_descriptor(int fd, const char *name, GError **error)
{
	g_autoptr(recording) input = g_new0(recording, 1);
	input->fd = fd;
	input->name = g_strdup(name);
	recorded_events_init(&input->events);
	recording_info_init(&input->info);
	return read_head(input, error) ? g_steal_pointer(&input) : NULL;
}

recording *recording_open(const char *path, GError **error)
{
	if (g_str_equal(path, "-"))
		return recording_open_descriptor(dup(STDIN_FILENO), "standard input", error);
	bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	g_autofree char *file = is_folder ? g_build_filename(path, "data", NULL) : g_strdup(path);
	int fd = open(file, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		error_set_errno(error, errno, "cannot open %s", file);
		error_hint(error, "Name a recording with -i FILE, or make one with: kp record");
		return NULL;
	}
	recording *input = recording_open_descriptor(fd, file, error);
	if (input)
		input->layout.is_folder = is_folder;
	return input;
}

void recording_free(recording *input)
{
	if (!input)
		return;
	record_stream_free(input->stream);
	recorded_events_clear(&input->events);
	recording_info_clear(&input->info);
	if (input->fd >= 0)
		close(input->fd);
	g_free(input->damage.first);
	g_free(input->name);
	g_free(input);
}

const char *recording_name(const recording *input)
{
	return input->name;
}

const struct recorded_events *recording_events(const recording *input)
{
	return &input->events;
}

const struct recording_info *recording_info(const recording *input)
{
	return &input->info;
}

const struct recording_layout *recording_layout(const recording *input)
{
	return &input->layout;
}

static bool open_next_part(recording *input)
{
	if (!input->layout.is_folder)
		return false;
	g_autofree char *path = g_strdup_printf("%s.%u", input->name, input->next_part);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno != ENOENT)
		damage_note(&input->damage, 0, "%s: %s", path, g_strerror(errno));
	if (fd < 0)
		return false;
	input->next_part++;
	close(input->fd);
	input->fd = fd;
	record_stream_free(input->stream);
	input->stream = record_stream_new(fd, 0, UINT64_MAX, input->swapped, &input->damage);
	return true;
}

static const struct recorded_event *event_of(recording *input,
					     const struct perf_event_header *header)
{
	const GPtrArray *list = input->events.list;
	const struct recorded_event *first = list->len ? list->pdata[0] : NULL;
	uint64_t id = list->len > 1 ? sample_peek_id(&first->attr, header) : 0;
	if (!id)
		return first;
	if (id != input->last_id || !input->last_event) {
		input->last_id = id;
		input->last_event = recorded_events_find(
			&input->events, input->swapped ? GUINT64_SWAP_LE_BE(id) : id);
	}
	return input->last_event || header->type == PERF_RECORD_SAMPLE ? input->last_event : first;
}

static bool decode(recording *input, struct perf_event_header *header, struct recorded *record)
{
	static const struct perf_event_attr no_attr;
	bool from_kernel = header->type < PERF_RECORD_USER_FIRST;
	record->header = header;
	record->event = from_kernel ? event_of(input, header) : NULL;
	if (from_kernel && !record->event)
		return false;
	const struct perf_event_attr *attr = from_kernel ? &record->event->attr : &no_attr;
	if (G_UNLIKELY(input->swapped)) {
		record_swap_body(header);
		sample_swap(attr, header);
	}
	if (!sample_decode(attr, header, &record->sample))
		return false;
	if (header->type != PERF_RECORD_SAMPLE)
		return record_is_whole(header, sample_id_size(attr));
	return !recorded_event_is_off_cpu(record->event) ||
	       off_cpu_is_whole(&record->sample, input->layout.is_big_endian);
}

static void take_attr_record(recording *input, struct cursor body, uint64_t offset)
{
	struct cursor ahead = body;
	cursor_u32(&ahead); /* The type. */
	uint32_t size = cursor_u32(&ahead);
	struct bytes attr = reader_bytes(&body.reader, size ? size : PERF_ATTR_SIZE_VER0);
	if (!recorded_events_add(&input->events, attr, body))
		damage_note(&input->damage, offset, "an event's description is malformed");
}

static void take_tracing_record(recording *input, uint32_t size, uint64_t offset)
{
	g_autoptr(GByteArray) data = g_byte_array_new();
	record_stream_payload(input->stream, MIN(size, SECTION_BYTES_MOST), data);
	take_feature(input, PERF_FEATURE_TRACING_DATA, cursor_over(input, data->data, data->len),
		     offset);
}

/* Takes in a record that describes the recording itself. False for any other. */
static bool absorb(recording *input, const struct perf_event_header *header)
{
	uint64_t offset = record_stream_offset(input->stream);
	struct cursor body = cursor_over(input, header + 1, header->size - sizeof(*header));
	const void *fields = header + 1;
	switch (header->type) {
	case PERF_RECORD_HEADER_ATTR:
		if (input->layout.is_pipe)
			take_attr_record(input, body, offset);
		return true;
	case PERF_RECORD_HEADER_TRACING_DATA:
		take_tracing_record(input, *(const uint32_t *)fields, offset);
		return true;
	case PERF_RECORD_HEADER_FEATURE:
		cursor_u64(&body);
		take_feature(input, *(const uint64_t *)fields, body, offset);
		return true;
	case PERF_RECORD_HEADER_BUILD_ID: {
		g_autofree struct perf_event_header *copy = g_memdup2(header, header->size);
		if (input->swapped)
			record_swap_header(copy);
		take_feature(input, PERF_FEATURE_BUILD_ID, cursor_over(input, copy, header->size),
			     offset);
		return true;
	}
	case PERF_RECORD_EVENT_UPDATE:
		recorded_events_update(&input->events, (const void *)header);
		return true;
	case PERF_RECORD_AUXTRACE:
		record_stream_payload(input->stream, *(const uint64_t *)fields, NULL);
		return true;
	default:
		return false;
	}
}

bool recording_next(recording *input, struct recorded *record)
{
	if (G_UNLIKELY(input->first.header)) {
		*record = input->first;
		input->first.header = NULL;
		return true;
	}
	for (;;) {
		struct perf_event_header *header = record_stream_next(input->stream);
		if (!header && open_next_part(input))
			continue;
		if (!header)
			break;
		if (G_UNLIKELY(!record_type_is_known(header->type))) {
			if (!input->unknown.count++)
				input->unknown.first_type = header->type;
			continue;
		}
		if (!decode(input, header, record))
			damage_note(&input->damage, record_stream_offset(input->stream),
				    record->event || header->type >= PERF_RECORD_USER_FIRST
					    ? "a record of type %u is too short"
					    : "a record of type %u belongs to no event",
				    header->type);
		else if (record->event || !absorb(input, header))
			return true;
	}
	if (input->unfinished)
		damage_note(&input->damage, record_stream_offset(input->stream),
			    "the recorder did not finish");
	input->unfinished = false;
	return false;
}

bool recording_wait(recording *input, int milliseconds)
{
	return input->first.header || record_stream_wait(input->stream, milliseconds);
}

struct unknown_records recording_unknown(const recording *input)
{
	return input->unknown;
}

bool recording_check(const recording *input, GError **error)
{
	const struct damage *damage = &input->damage;
	if (!damage->count)
		return true;
	error_set(error, ERROR_BAD_DATA, "%s is damaged at offset %" PRIu64 ": %s", input->name,
		  damage->offset, damage->first);
	return error_hint(error, "Everything that could be read was used.");
}
