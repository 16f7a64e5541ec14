/* The files that a running process has mapped. */
#pragma once

#include <sys/types.h>

#include "elf/file.h"

/* The device and inode as /proc shows them, which need not be those of stat(). */
struct file_identity {
	char text[48];
};

/* One line of /proc/PID/maps. */
struct live_mapping {
	uint64_t start, end, offset;
	char access[5];
	struct file_identity identity;
};

/* kp has @file mapped too, which shows what /proc calls it. */
struct file_identity mappings_identify(const elf_file *file);
/* The struct live_mapping of one file in @task; all of them if @identity is NULL. */
GArray *mappings_read(pid_t task, const struct file_identity *identity);
/* Where @mapping shows the file's byte @offset, or 0. */
uint64_t mapping_find_offset(const struct live_mapping *mapping, uint64_t offset);
/* How far @task has moved @file from its link-time addresses. False unless its code is mapped. */
bool mappings_find_bias(pid_t task, const elf_file *file, const struct file_identity *identity,
			uint64_t *bias);
