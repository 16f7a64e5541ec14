/*
 * Lets kp act in a process after it has mapped a file, and before it runs that file's code.
 *
 * A helper process learns from fanotify of each open of the file, while the opener waits. It takes
 * hold of that thread with ptrace, steps it over the system calls that map the file, and lets it
 * go. No process is traced for longer than that, and if the helper dies, the kernel lets all go on.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct load_handler {
	/*
	 * Called in the helper, from any of its threads, each time that @thread stands still after
	 * it opened the file with the index @file. Returns true once the file is mapped.
	 */
	bool (*visit)(const void *context, guint file, pid_t thread);
	const void *context;
};

typedef struct load_watch load_watch;

/*
 * Watches the open @files (int). Of the processes that exist already, only those of @threads
 * (pid_t) are held, or all if that is NULL. It needs CAP_SYS_ADMIN, and signals to be held.
 */
load_watch *load_watch_new(const GArray *files, const GArray *threads,
			   const struct load_handler *handler, GError **error);
/* Whether some process could not be held, as when a debugger has it. */
bool load_watch_has_missed(const load_watch *watch);
void load_watch_free(load_watch *watch);
