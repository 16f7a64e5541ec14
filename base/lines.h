/* Files that hold a list, one entry a line, as people save them. */
#pragma once

#include <glib.h>

enum {
	LINES_MOST_BYTES = 16 << 20
};

struct numbered_line {
	unsigned number; /* From 1. */
	char *text;	 /* Never empty; no blanks at either end. */
};

/*
 * The lines of @path ("-" is standard input) as an array of struct numbered_line, which frees the
 * texts. Leaves out a BOM, blank lines and lines that start with #. The array may be empty.
 */
GArray *lines_read(const char *path, GError **error);
/* The same for bytes in memory; @name is for messages. */
GArray *lines_split(const char *name, const char *data, size_t size, GError **error);
