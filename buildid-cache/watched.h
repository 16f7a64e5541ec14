/* Which file a name given to --exec means, when running processes are being watched. */
#pragma once

#include "buildid-cache/image.h"

typedef struct watched_file {
	char *reach;	  /* For image_find_program(). */
	char *note;	  /* A sentence for the user, or NULL. */
	bool is_doubtful; /* The note is a warning. */
} watched_file;

void watched_file_clear(watched_file *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(watched_file, watched_file_clear)

/*
 * The file that @tasks (pid_t, at least one) map under @name, be it another copy than kp would
 * find, in a container, or deleted. If none maps it yet, the one that the first would load. Fails
 * if they map several.
 */
bool watched_file_find(const struct search *search, const GArray *tasks, const char *name,
		       watched_file *found, GError **error);
