/*
 * Writes perf.data.
 *
 * Everything starts out in the pipe format, which describes its events before its records. When a
 * file is finished, the file format's tables are appended and its header is written over the first
 * bytes, pointing past that description. So a file whose recorder was killed, or whose disk filled
 * up, is still a whole recording that both kp and perf read. The description stays whole, and kp
 * reads it when a finished file has lost its end.
 */
#pragma once

#include "base/reader.h"
#include "perfdata/format.h"

typedef struct perf_writer perf_writer;

/* See output_open(). */
perf_writer *perf_writer_new(const char *path, GError **error);
void perf_writer_free(perf_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perf_writer, perf_writer_free)

/* Before perf_writer_start(). @ids is an array of uint64_t that is not empty. */
void perf_writer_add_event(perf_writer *writer, const struct perf_event_attr *attr,
			   const char *name, GArray *ids);
/* Compresses the records with zstd at @level. Before perf_writer_start(). */
void perf_writer_compress(perf_writer *writer, int level);
/* A new, empty feature to fill in. One that is added after the start is not sent down a pipe. */
GByteArray *perf_writer_add_feature(perf_writer *writer, enum perf_feature feature);

bool perf_writer_start(perf_writer *writer, GError **error);
/* Whole records. On failure, a file keeps those that fitted, and nothing more may be written. */
bool perf_writer_append(perf_writer *writer, struct bytes records, GError **error);
/* Tells readers that every ring has been read once more. */
bool perf_writer_end_round(perf_writer *writer, GError **error);
bool perf_writer_finish(perf_writer *writer, GError **error);
/* Removes a file, and puts back the one that it replaced. */
void perf_writer_discard(perf_writer *writer);

uint64_t perf_writer_size(const perf_writer *writer);
/* The bytes of records that were given, before any compression. */
uint64_t perf_writer_record_bytes(const perf_writer *writer);
