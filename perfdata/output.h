/* Where a recording goes: a new file that only its owner can read, a device, or stdout. */
#pragma once

#include "base/reader.h"

typedef struct output {
	char *path; /* To show. */
	int fd;
	bool is_file; /* Made by kp, so it can be rewritten and cut. */
	uint64_t size;
	char *old_path; /* Where the file that was there has gone, or NULL. */
} output;

/* "-" is stdout. A file that is there already becomes PATH.old. */
output *output_open(const char *path, GError **error);
/* For lines of text: stdout for NULL, which may be a terminal; else @path, emptied. */
output *output_open_text(const char *path, GError **error);
void output_free(output *out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output, output_free)

/*
 * After a failure, `size` includes the part that was written. ERROR_INTERRUPTED means that a pipe's
 * reader has gone, or has stalled while a blocked signal asks kp to end.
 */
bool output_append(output *out, struct bytes data, GError **error);
/* These three are for a file. */
bool output_rewrite_start(output *out, struct bytes data, GError **error);
void output_cut(output *out, uint64_t size);
/* Removes it, and puts the old one back. */
void output_discard(output *out);
