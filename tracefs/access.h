/* Why tracefs cannot be found, read or written, and what to do about it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The folder where the kernel's tracefs is mounted. */
char *access_find_mount(GError **error);
/* Sets @error for the errno @number of trying to @verb ("read", "write") @path. Returns false. */
bool access_explain(const char *verb, const char *path, int number, GError **error);
