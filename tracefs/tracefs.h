/* The kernel's tracing folder. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "tracefs/features.h"

typedef struct tracefs tracefs;

/* Finds the mount, and never makes one. The error says what is missing and how to get it. */
tracefs *tracefs_open(GError **error);
void tracefs_free(tracefs *fs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tracefs, tracefs_free)

const char *tracefs_folder(const tracefs *fs);
/* The full path of the file @name. */
char *tracefs_path(const tracefs *fs, const char *name);
/* Read on first use; the default set if the README cannot be read. */
const struct tracefs_features *tracefs_get_features(tracefs *fs);
/* All of the file @name, such as "printk_formats", with a NUL added. @size may be NULL. */
char *tracefs_read(const tracefs *fs, const char *name, size_t *size, GError **error);

/*
 * Keeps other kp processes from adding or deleting. Adding and deleting take it themselves; take it
 * first to choose free names and add them as one step. Calls nest, and tracefs_free() unlocks.
 */
bool tracefs_lock(tracefs *fs, GError **error);
void tracefs_unlock(tracefs *fs);
