/* Prints counts in perf stat's three layouts. */
#pragma once

#include <stdio.h>

#include "stat/store.h"
#include "stat/summary.h"

enum digit_grouping {
	GROUPING_BY_LOCALE,
	GROUPING_ALWAYS, /* With commas if the locale has no mark. */
	GROUPING_NEVER,
};

struct stat_style {
	const char *separator; /* For -x, or NULL. */
	bool json;
	enum digit_grouping grouping;
};

/* Takes the counts of one or more runs. Start it with the first four members set. */
struct stat_printer {
	FILE *out;
	const struct stat_style *style;
	const struct stat_config *config;
	const char *title; /* What was counted: "'make -j4'", "process id '7'". */

	struct summary *total;
	struct counts *last;
	bool has_heading;
};

/* Prints an interval at once, or adds a run to the total. */
bool stat_printer_add(struct stat_printer *printer, const struct counts *counts, GError **error);
/* Prints the total, unless intervals were printed. */
bool stat_printer_finish(struct stat_printer *printer, GError **error);
void stat_printer_clear(struct stat_printer *printer);

/* Safe to show and to open in a spreadsheet, and quoted as in CSV. @text may be NULL. */
char *stat_quote_cell(const char *text, const char *separator);
/* A closed pipe is ERROR_INTERRUPTED. */
bool stat_flush(FILE *out, GError **error);
