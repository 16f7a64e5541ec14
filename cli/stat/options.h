/* The options of stat, stat record and stat report that say how and where counts are printed. */
#pragma once

#include "cli/command.h"
#include "cli/stat/print.h"

enum stat_key {
	STAT_KEY_FIRST = 2000, /* Above the keys of cli/capture.h. */
	STAT_PER_CPU = STAT_KEY_FIRST,
	STAT_SEPARATOR,
	STAT_JSON,
	STAT_BIG_NUMBERS,
	STAT_NO_BIG_NUMBERS,
	STAT_OUTPUT,
	STAT_APPEND,
	STAT_LOG_FD,
};

/* clang-format off */
#define STAT_LAYOUT_OPTIONS \
	{ STAT_PER_CPU, 'A', "no-aggr", NULL, "Print each CPU's counts" }, \
	{ STAT_SEPARATOR, 'x', "field-separator", "SEP", "Print fields with SEP between them" }, \
	{ STAT_JSON, 'j', "json", NULL, "Print a line of JSON for each count" }, \
	{ STAT_JSON, 0, "json-output", NULL, "The same as --json", OPTION_HIDDEN }, \
	{ STAT_BIG_NUMBERS, 'B', "big-num", NULL, "Group digits, even if the locale does not" }, \
	{ STAT_NO_BIG_NUMBERS, 0, "no-big-num", NULL, "Do not group digits" }, \
	{ STAT_LOG_FD, 0, "log-fd", "N", "Print to this descriptor; perf's default is 2" }
#define STAT_FILE_OPTIONS \
	{ STAT_OUTPUT, 'o', "output", "FILE", "Print to FILE" }, \
	{ STAT_APPEND, 0, "append", NULL, "Append to the file of -o" }
/* clang-format on */

/* All zeros is a table on stdout. */
struct stat_output {
	struct stat_style style;
	bool per_cpu;
	const char *path;
	bool append;
	int descriptor;
};

bool stat_output_take_option(struct stat_output *output, const struct given_option *option,
			     GError **error);
/* Whether a program will read the counts from stdout, so that nothing else should go there. */
bool stat_output_needs_stdout(const struct stat_output *output);
/* The caller closes it. */
FILE *stat_output_open(const struct stat_output *output, GError **error);
