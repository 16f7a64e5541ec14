/* Files that appear whole or not at all. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/reader.h"

typedef struct atomic_file atomic_file;

/* Starts a file that will replace @path. Where the file system allows, it has no name till then. */
atomic_file *atomic_file_new(const char *path, mode_t mode, GError **error);
bool atomic_file_write(atomic_file *file, const void *data, size_t size, GError **error);
/* Appends everything in the file at @source. */
bool atomic_file_copy(atomic_file *file, const char *source, GError **error);
/* Sets the modification time; call it after the last write. */
bool atomic_file_set_time(atomic_file *file, time_t seconds, GError **error);
bool atomic_file_publish(atomic_file *file, GError **error);
/* Drops the file unless it was published. */
void atomic_file_free(atomic_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(atomic_file, atomic_file_free)
