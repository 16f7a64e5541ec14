/*
 * Raises the semaphores of SDT markers where the kernel raises the wrong copy.
 *
 * A uprobe names its semaphore by file offset, and the kernel counts in the first writable mapping
 * of that offset (find_ref_ctr_vma() and delayed_ref_ctr_inc() in kernel/events/uprobes.c). lld and
 * mold end the RELRO segment on the file page where the data starts, so that page is mapped twice:
 *
 *   address 0x2000  file 0x0000  RELRO  the kernel counts here, past the segment's contents
 *   address 0x3000  file 0x0000  data   the program tests this copy
 *
 * No other offset names the second copy. It becomes the first once the loader has made RELRO
 * read-only, so the kernel is right in a process that is running, and lowers the right copy at the
 * end. That leaves kp two cases: a process that maps the file during the run (events/loads.h), and
 * a static program that never protects its RELRO, as with musl.
 */
#pragma once

#include "events/probed_files.h"

typedef struct semaphores semaphores;

/*
 * Call it before the events of @probed are opened on @threads (pid_t; NULL for all). Fails if new
 * processes cannot be served and the run @needs_new_processes; otherwise the events get a doubt.
 * @probed must outlive the result.
 */
semaphores *semaphores_new(const probed_files *probed, const GArray *threads,
			   bool needs_new_processes, GError **error);
/* Whether the kernel raises the wrong copy of some semaphore of @file. */
bool semaphores_are_shadowed(const semaphores *raised, const struct probed_file *file);
/* Once the events are open. */
void semaphores_raise(const semaphores *raised);
/* At the end of the run: gives the events a doubt if some process was missed. */
void semaphores_check(const semaphores *raised);
/* Call it once the events are closed. */
void semaphores_free(semaphores *raised);
