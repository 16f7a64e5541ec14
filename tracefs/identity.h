/*
 * A uprobe stays with the inode that it was put on, but the kernel lists only the path that was
 * written. So kp notes which file that path led to, in /run/kp/files.
 */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/tracefs.h"

/* Notes the files of @added, which may be NULL, and forgets probes that are gone. Hold the lock. */
void file_identities_update(const tracefs *fs, const GPtrArray *added);

GHashTable *file_identities_read(const tracefs *fs);
/*
 * Whether the path of an installed probe no longer leads to the file as it was probed. Of a probe
 * that another tool added, this sees only whether the file is missing.
 */
bool file_identity_is_stale(GHashTable *identities, const probe_def *def);
