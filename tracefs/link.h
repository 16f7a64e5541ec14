/*
 * tracefs splits a line at blanks and has no quoting, so a uprobe on "my app" is written with the
 * path of a symbolic link. /proc/self/fd/N would do too, but a listing could not be mapped back.
 */
#pragma once

#include <glib.h>

#include "tracefs/tracefs.h"

enum {
	/* No PATH:OFFSET(REFCTR) through a link is longer. */
	LINK_MOST_PLACE_BYTES = 160
};

/* Where kp keeps @name for as long as the probes of @fs can last. */
char *link_state_path(const tracefs *fs, const char *name);
/* The path of a link to @path, the same on every call. Call it under tracefs_lock(). */
char *link_make(const tracefs *fs, const char *path, GError **error);
/* What @path points to if it is one of these links, or NULL. */
char *link_resolve(const tracefs *fs, const char *path);
/* Removes the links that no probe uses. Call it under tracefs_lock(). */
void link_remove_unused(const tracefs *fs);
