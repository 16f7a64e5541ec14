/* Paths inside another root: a container's /proc/PID/root, --symfs, or an unpacked package. */
#pragma once

#include <glib.h>

/*
 * realpath() for a process whose root is @root (NULL for this one), so that absolute links stay
 * inside. The result leaves @root out. NULL, with errno set, if there is no such file.
 */
char *root_resolve(const char *root, const char *path);
/* A path that opens, from here, what @path is inside @root. */
char *root_reach(const char *root, const char *path);
/* The "/proc/PID/root" that @path starts with, or NULL. */
char *root_of_process_path(const char *path);
/* The folder that a kernel package was unpacked in, going by one of its files; "" if installed. */
char *root_of_kernel_file(const char *path);
