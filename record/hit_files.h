/*
 * Works out, as records go by, which files the samples fell in, so that the recording need not be
 * read again at its end.
 *
 * It ignores which process a map belongs to: a file is hit if a sampled page lies in any of its
 * maps. That needs neither time order nor following forks, and can only add a file, never miss one.
 */
#pragma once

#include "perfdata/sample.h"

struct hit_file {
	char *name;	/* As in its maps: a path, "[vdso]", "[MODULE]" or PERF_KERNEL_NAME. */
	char *build_id; /* If the kernel gave it. */
	bool in_kernel;
	pid_t process; /* The last that mapped it. */
	bool is_hit;
	GArray *ranges;
};

typedef struct hit_files hit_files;

/* With @takes_all, every file that holds code counts as hit. */
hit_files *hit_files_new(bool takes_all);
void hit_files_free(hit_files *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hit_files, hit_files_free)

/* An MMAP or MMAP2 record from the sampler. */
void hit_files_add_map(hit_files *files, const struct perf_event_header *record);
void hit_files_add_address(hit_files *files, uint64_t address);
/* Call it between rounds, to keep memory flat. */
void hit_files_end_round(hit_files *files);
/* The struct hit_file of each file that was hit, borrowed from @files. */
GPtrArray *hit_files_list(hit_files *files);
