/* Maps a probe that the kernel lists back to its place in the source. */
#pragma once

#include "probe/plan/plan.h"
#include "probe/resolve/targets.h"

/* Takes @def. What cannot be found out, as with a NULL @targets, is left unset. */
struct plan_site *installed_site(target_set *targets, probe_def *def);
/* As -l shows it: "vfs_read:5@fs/read_write.c". */
char *installed_point(const struct plan_site *site);
