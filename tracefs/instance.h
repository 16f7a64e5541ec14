/*
 * A trace buffer of kp's own, with a tracer and events that no other user of tracefs sees.
 *
 * Its owner keeps a file in it open, and the kernel removes no instance that is in use. So whatever
 * has such a name and can be removed was left by a kp that was killed.
 */
#pragma once

#include "tracefs/tracefs.h"

typedef struct instance instance;

instance *instance_new(tracefs *fs, GError **error);
/* Removes it. Every descriptor from instance_open() must be closed. */
void instance_free(instance *own);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(instance, instance_free)

/* Replaces the contents of its file @name. */
bool instance_write(const instance *own, const char *name, const char *text, GError **error);
/* For reading without waiting. Returns -1 and sets errno if it fails. */
int instance_open(const instance *own, const char *name);

/* Removes those whose owner has gone, as far as this user may. */
void instances_sweep(tracefs *fs);
