/* Cuts the bytes of a file or pipe into records, inflating those that are compressed. */
#pragma once

#include "base/reader.h"
#include "perfdata/format.h"

/* The first thing found wrong with a recording, and how many there were. */
struct damage {
	char *first;
	uint64_t offset;
	uint64_t count;
};

void damage_note(struct damage *damage, uint64_t offset, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

typedef struct record_stream record_stream;

/*
 * Reads @size bytes (UINT64_MAX: all) from where @fd stands, which is @offset in the recording.
 * @fd and @damage are borrowed.
 */
record_stream *record_stream_new(int fd, uint64_t offset, uint64_t size, bool swapped,
				 struct damage *damage);
void record_stream_free(record_stream *stream);

/*
 * The next record, aligned to 8 bytes, with only its header in this machine's byte order; NULL at
 * the end. Damage is noted, and reading goes on at the next thing that looks like records.
 */
struct perf_event_header *record_stream_next(record_stream *stream);
/* Where the last record starts, or the compressed one that ended it. */
uint64_t record_stream_offset(const record_stream *stream);
/* Reads @size bytes that follow the last record into @out, or drops them if that is NULL. */
bool record_stream_payload(record_stream *stream, uint64_t size, GByteArray *out);
/* Whether input arrives within @milliseconds, or is here already. The end counts as input. */
bool record_stream_wait(record_stream *stream, int milliseconds);
