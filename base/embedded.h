/* Files built into kp. The script `embed` makes a list of them, which ends with a NULL name. */
#pragma once

#include <stddef.h>

struct embedded_file {
	const char *name;
	const unsigned char *data;
	size_t size;
};

/* NULL if @files lacks it. */
const struct embedded_file *embedded_find(const struct embedded_file *files, const char *name);
