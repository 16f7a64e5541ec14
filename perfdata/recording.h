/* Reads perf.data: a file, a pipe or a folder, compressed or not, of either byte order. */
#pragma once

#include "perfdata/recorded_events.h"
#include "perfdata/recording_info.h"
#include "perfdata/sample.h"

typedef struct recording recording;

/* One record, valid until the next is read. */
struct recorded {
	/* In this machine's byte order. It holds its struct of format.h, with entries and name. */
	const struct perf_event_header *header;
	const struct recorded_event *event; /* NULL for the types that the recorder adds. */
	struct sample sample;		    /* Or the sample id of another of the kernel's types. */
};

/* Where things lie in the file; the numbers are 0 for the pipe format. */
struct recording_layout {
	uint64_t data_offset, data_size;
	int64_t modified; /* Seconds since 1970. */
	bool is_pipe;	  /* The format, which may also be stored in a file. */
	bool is_live;	  /* ... but is not. */
	bool is_folder;
	bool is_big_endian;
};

/* Sound records that were skipped, as kp does not know their types. */
struct unknown_records {
	uint64_t count;
	uint32_t first_type;
};

/* Reads the events and features. "-" is standard input. */
recording *recording_open(const char *path, GError **error);
/* The same for @fd, which the recording closes. @name is for messages. */
recording *recording_open_descriptor(int fd, const char *name, GError **error);
void recording_free(recording *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recording, recording_free)

const char *recording_name(const recording *input);
/* In the pipe format, later records can still add to these two. */
const struct recorded_events *recording_events(const recording *input);
const struct recording_info *recording_info(const recording *input);
const struct recording_layout *recording_layout(const recording *input);

/*
 * The next record in the order of the file; false at the end. Records that describe events and
 * features are taken in and not returned. Damaged ones are skipped: see recording_check().
 */
bool recording_next(recording *input, struct recorded *record);
/* Whether input arrives within @milliseconds, or is here already. The end counts as input. */
bool recording_wait(recording *input, int milliseconds);
/* So far. */
struct unknown_records recording_unknown(const recording *input);
/* False if anything read so far was damaged or cut off; the error gives the first offset. */
bool recording_check(const recording *input, GError **error);
