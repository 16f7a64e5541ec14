/*
 * Which file a uprobe was made for.
 *
 * A uprobe is an inode and an offset. `cp new app` keeps the inode, so the probe then lies at some
 * byte of other code, and its breakpoint corrupts the program. `mv new app` leaves the probe on the
 * old inode, where it fires in no new process. The kernel lists only the path that was written, so
 * kp notes the inode and a digest of the contents for each of its probes, in /run/kp/files.
 */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/tracefs.h"

enum file_state {
	FILE_UNCHANGED,
	FILE_REWRITTEN, /* The same inode has other contents. */
	FILE_REPLACED,	/* The path leads to another inode, or to none. */
	/* The other two are for probes that kp has no note of. */
	FILE_NEWER, /* The file was changed in some way after the event was made. */
	FILE_UNKNOWN,
};

/* The notes, and the files as they were when first asked about. */
typedef struct file_identities file_identities;

/* @fs must outlive the result. */
file_identities *file_identities_read(const tracefs *fs);
void file_identities_free(file_identities *identities);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(file_identities, file_identities_free)

/* Of the installed probe @def. A kprobe is FILE_UNCHANGED. */
enum file_state file_identities_state(file_identities *identities, const probe_def *def);

/* The may_lack_copies that the installed probe @def had when it was added. */
bool file_identities_may_lack_copies(const file_identities *identities, const probe_def *def);

/* Sets the lost_sign that each argument of the installed probe @def had when it was added. */
void file_identities_recall_signs(const file_identities *identities, probe_def *def);

/*
 * Notes the files of @added, which have just been written to tracefs, and forgets the probes that
 * are gone. Fails, and notes nothing, if a file has changed since a definition was resolved in it.
 * Hold the lock.
 */
bool file_identities_add(const tracefs *fs, const GPtrArray *added, GError **error);
/* Forgets the probes that are gone. Hold the lock. */
void file_identities_prune(const tracefs *fs);
