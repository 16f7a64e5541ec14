/* A source file, line by line. */
#pragma once

#include "dwarf/sites/line_sites.h"
#include "probe/resolve/target.h"

enum {
	SOURCE_MOST_BYTES = 256 << 20
};

typedef struct source_text {
	char *path; /* Where it was found. */
	char *contents;
	GPtrArray *lines; /* Without their ends. Line 1 comes first. */
} source_text;

source_text *source_text_load(const char *path, GError **error);
/* Finds the file first. */
source_text *source_text_read(target *opened, const line_source *source, GError **error);
void source_text_free(source_text *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_text, source_text_free)

/* A search for lines in @opened, which must have DWARF. It reads the source that is on this
 * machine. */
struct line_query line_query_of(target *opened, bool conditions);

/* The last line of the function of @source: that of its code, and then up to its closing brace. */
unsigned source_text_function_end(const source_text *text, debug_info *info,
				  const line_source *source);
