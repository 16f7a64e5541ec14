/*
 * Puts hardware breakpoints on watched variables, wherever something can write them.
 *
 * The kernel's variable gets one on each CPU. A program's gets one in each thread of each process
 * that has the file, which new threads and children inherit and an exec removes. Where a process
 * loads the file is known only once it has, so it is held for that moment: see events/loads.h.
 */
#pragma once

#include "bpf/watchers.h"
#include "probe/plan/watch.h"

/* Everything is borrowed. */
struct watched {
	const char *name;
	const struct watched_memory *memory;
	const image *program;	 /* NULL for the kernel's variable... */
	uint64_t kernel_address; /* ...which is here now. */
};

typedef struct breakpoints breakpoints;

/* For each struct watched of @variables. All are borrowed. */
breakpoints *breakpoints_new(const GArray *variables, const watchers *loaded,
			     const struct session *session, GError **error);
void breakpoints_free(breakpoints *set);

/*
 * Gives the programs, which must be on, the present value of each variable that exists already.
 * @settle returns once every write so far has been sent.
 */
void breakpoints_read_starts(const breakpoints *set, void (*settle)(void *context), void *context);
/* How many traps of the kernel's variable @watch have not run the program, at least. */
uint64_t breakpoints_count_skipped(const breakpoints *set, unsigned watch);
/* How many times a process loaded a file, and could not be given its breakpoints. */
unsigned breakpoints_count_failures(const breakpoints *set);
/* Whether some process has had the file of @watch. */
bool breakpoints_were_set(const breakpoints *set, unsigned watch);

/* As BPF tells it, in nanoseconds. */
uint64_t watch_time_now(void);
