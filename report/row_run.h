/*
 * A compact list of rows that have a text for a key, and no stacks. Only the part of a text that
 * differs from the one before is stored, so rows that are added in order take little room.
 */
#pragma once

#include "report/row.h"

typedef struct row_run row_run;

row_run *row_run_new(void);
void row_run_free(row_run *run);
void row_run_append(row_run *run, const struct row *row);

typedef struct row_reader row_reader;

/* Starts at the first row of @run, which is borrowed. */
row_reader *row_reader_new(const row_run *run);
/* The same, but takes over @run, and gives its memory back as it goes. */
row_reader *row_reader_new_draining(row_run *run);
void row_reader_free(row_reader *reader);
/* NULL at the end. The row is valid until the next call. */
const struct row *row_reader_next(row_reader *reader);
