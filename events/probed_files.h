/*
 * The files that a run's uprobes are on.
 *
 * Opening a uprobe's event plants its breakpoint, whatever the file holds by then. So each file is
 * first checked against what its probes were made for (tracefs/identity.h), and is then leased for
 * the run: a process that opens it for writing waits, and kp gets SIGIO and takes the probes out.
 */
#pragma once

#include "events/event.h"
#include "tracefs/definition.h"

struct event_uprobe {
	struct event *event;
	const probe_def *def;
};

struct probed_file {
	const char *path;
	int fd;		 /* -1 if the path does not lead to the file, or it cannot be read. */
	bool is_leased;	 /* That takes CAP_LEASE or owning the file. */
	GArray *uprobes; /* struct event_uprobe */
};

typedef struct probed_files {
	GArray *files;	 /* struct probed_file */
	GPtrArray *defs; /* Owns the definitions and paths. */
} probed_files;

/*
 * Call it before @events are opened; from then on signals are held. Fails with ERROR_REFUSED if a
 * probe could corrupt its program. A probe on a file that was replaced is refused if the run
 * watches
 * @only_new_processes, and else gets a doubt. Without access to tracefs, no file is found.
 * It also sets may_lack_copies in the events of probes that kp added so.
 */
probed_files *probed_files_open(const GPtrArray *events, bool only_new_processes, GError **error);
/* The path of a file that some process waits to write to, or NULL. */
const char *probed_files_awaited(const probed_files *probed);
/* Lets writers go on. Call it once the events are closed and their rings unmapped. */
void probed_files_free(probed_files *probed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(probed_files, probed_files_free)
