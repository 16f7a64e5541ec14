/* Makes the samples of a temporary probe's events, from the rows that either backend has read. */
#pragma once

#include "capture/state.h"
#include "perfdata/sample.h"

/* One hit, with all that its call's beginning has added. Everything is borrowed. */
struct hit_row {
	const struct hit_site *site;
	const struct hit_site *entry; /* NULL unless it ends a call whose beginning was seen. */
	uint64_t entry_time, entry_ip;
	uint64_t function; /* At the kernel's return probe, its address if that is known. */
	uint64_t owner, frame;
	struct tree_place place;
	bool is_rejected;	    /* The root of a graph, which takes its tree with it. */
	const struct datum *values; /* One for each slot of the site's table. */
};

typedef struct hit_writer hit_writer;

hit_writer *hit_writer_new(void);
void hit_writer_free(hit_writer *writer);

/* Gives the events of @shown their formats, and ids that none of the capture's @events has. */
bool hit_writer_add_table(hit_writer *writer, const struct table_events *shown,
			  const GPtrArray *events, GError **error);

/* Applies the table's filter, for a row that BPF has not tested. */
bool hit_writer_passes(hit_writer *writer, const struct hit_row *row);
/* Adds to each of @losses (enum loss) the rows that the filter could not judge since the last call.
 */
void hit_writer_take_losses(hit_writer *writer, uint64_t *losses);

/* Appends a sample to the records. @sample gives its time, task, address and stack. */
void hit_writer_write(hit_writer *writer, const struct hit_row *row, struct sample sample);
/*
 * After each round of hits. A graph with a filter is held back until each root has passed it, and
 * this returns whether some hits still are.
 */
bool hit_writer_end_round(hit_writer *writer, bool is_last);
/* The caller empties it, and may append records of its own. */
GByteArray *hit_writer_records(hit_writer *writer);
