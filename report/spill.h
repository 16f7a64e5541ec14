/*
 * Adds up rows that are too many for a table, as when every hit of a probe has another text.
 *
 * The table is kept small, and so stays in the processor's cache. Whenever it is full its rows are
 * spilled: they are sorted and stored as a compact run. At the end the runs are merged, and rows
 * with the same text become one. The rows must be such as report/row_run.h takes.
 */
#pragma once

#include "report/row_run.h"

enum {
	SPILL_TABLE_ROWS = 8000
};

typedef struct row_spill row_spill;

row_spill *row_spill_new(void);
void row_spill_free(row_spill *spill);

/*
 * Counts a new row of the table, with the key_hash() @hash. Returns whether it is time to spill.
 * Texts that keep coming back would be stored again and again, so the table is left to grow while
 * most of its rows have been spilled before.
 */
bool row_spill_note(row_spill *spill, guint hash);
/* Sorts @rows, which are all of the table, and stores copies of them. */
void row_spill_add(row_spill *spill, GPtrArray *rows);
bool row_spill_is_empty(const row_spill *spill);
/* No merged row has a smaller period than this. */
uint64_t row_spill_least_period(const row_spill *spill);
/*
 * Takes out the next merged row, in the order of the texts; NULL at the end. It is valid until the
 * next call. Nothing can be added after this.
 */
const struct row *row_spill_next(row_spill *spill);
