/* How much the kernel takes in one definition, and how many of them. */
#pragma once

enum {
	PROBE_MOST_ARGUMENTS = 128,
	PROBE_MOST_FETCH_BYTES = 63,	/* FETCH:TYPE */
	PROBE_MOST_RECORD_BYTES = 3072, /* All arguments, without the text of strings. */
	PROBE_MOST_LINE_BYTES = 4094,
	PROBE_MOST_ACTIVE = 4096,
};
