/* Where source lines start, so that each time a line is run is one hit. */
#pragma once

#include "dwarf/lines/line_places.h"

/* The code that some lines of one file may be in. */
typedef struct line_source {
	const char *path;
	unsigned declared; /* The line of the function; 0 for a whole file. */
	GArray *instances; /* Of that function, or of those that may hold the lines. */
	GPtrArray *units;
} line_source;

/* A line_source for each different function among @instances. The array frees them. */
GPtrArray *line_sources_of_functions(const GArray *instances);
/* One for each file whose path ends in @typed, good for the lines @first to @last. */
GPtrArray *line_sources_of_file(debug_info *info, const char *typed, unsigned first, unsigned last);

/*
 * Appends every site of @line, inlined copies included. A declaration stands for the entry. Unless
 * the result is LINE_EXACT, some copy has no exact site, and has those of the line table as shared.
 */
enum line_fit line_sites_add(const struct line_query *query, const line_source *source,
			     unsigned line, GArray *sites);

/*
 * The same for all lines after the declaration of a function, in its bodies and their parts but not
 * in its inlined copies. Appends the lines (unsigned) that are not exact to @inexact. Returns the
 * lines of its file, if that is known to be the source of this build; or else NULL.
 */
const GPtrArray *line_sites_add_own(const struct line_query *query, const line_source *source,
				    GArray *sites, GArray *inexact);

struct line_filter {
	bool shared;					     /* A line need not be exact. */
	bool (*usable)(const struct site *site, void *data); /* Some site must be; may be NULL. */
	void *data;
};

/* The lines from @first to @last that have a site, as rising unsigned numbers. */
GArray *line_source_lines(const struct line_query *query, const line_source *source, unsigned first,
			  unsigned last, const struct line_filter *filter);
/* The last line of a function that any of its code comes from. */
unsigned line_source_last_line(debug_info *info, const line_source *source);
/* Where the next function with code is declared in that file, or G_MAXUINT. */
unsigned line_source_next_function(debug_info *info, const line_source *source);
