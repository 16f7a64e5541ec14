/* An entry's `probes`: perf's list of SDT markers and saved probes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PROBES_FILE "probes"
/* The saved probes that perf could not read; see probe/saved/saved.h. */
#define PROBES_FILE_OWN "probes.kp"

enum {
	PROBES_FILE_MOST_BYTES = 16 << 20,
	PROBES_FILE_MOST_LINE_BYTES = 4093, /* What perf reads in one go. */
};

struct probes_record {
	bool is_marker;	  /* The header starts with % rather than #. */
	char *header;	  /* Without that character. */
	GPtrArray *lines; /* A tracefs definition for each site. */
};

struct probes_record *probes_records_add(GPtrArray *records, bool is_marker, const char *header);

/* @name is for messages. */
GPtrArray *probes_file_parse(const char *name, const char *text, size_t size, GError **error);
char *probes_file_format(const GPtrArray *records);
/* No records if @folder has no such file. */
GPtrArray *probes_file_read(const char *folder, GError **error);
/* Hold the store's lock from the read to the write. */
bool probes_file_write(const char *folder, const GPtrArray *records, GError **error);
/* Whether perf can split a definition that names the program at @path. */
bool probes_file_takes_path(const char *path);

/* For both files. A missing one reads as empty; a write is atomic and reaches the disk. */
GBytes *probes_file_load(const char *path, GError **error);
bool probes_file_replace(const char *path, const char *text, GError **error);
