/* Files built into kp: its BPF programs, and the headers for users' filters and hooks. */
#pragma once

#include <stddef.h>

#define EMBEDDED_PROGRAMS "programs.o"

struct embedded_file {
	const char *name;
	const unsigned char *data;
	size_t size;
};

/* Ends with a NULL name. */
extern const struct embedded_file embedded_files[];

/* NULL if this build lacks it. */
const struct embedded_file *embedded_find(const char *name);
