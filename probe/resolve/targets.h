/* Opens each target once, however many requests name it. */
#pragma once

#include "buildid-cache/watched.h"
#include "probe/resolve/target.h"
#include "probe/spec/spec.h"

struct target_name {
	enum image_kind kind;
	const char *name; /* NULL for the kernel. */
};

typedef struct target_set target_set;

target_set *target_set_new(const struct search *search);
void target_set_free(target_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(target_set, target_set_free)

/* Owned by @set, which remembers failures too. */
target *target_set_get(target_set *set, struct target_name name, GError **error);
/*
 * The program or library that @tasks (pid_t) know as @name: see buildid-cache/watched.h. Only the
 * first call for a name fills in @found.
 */
target *target_set_get_watched(target_set *set, const char *name, const GArray *tasks,
			       watched_file *found, GError **error);
/* As target_set_get(), but a marker that has no program to be looked for in finds its own.
 * A frame of a stack trace finds its module, and is refused if it is of another build. */
target *target_set_for_point(target_set *set, struct target_name name,
			     const struct probe_point *point, GError **error);
