/* For a static kp in a root that has nothing else, not even a mount command. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Mounts /proc and /sys where they are missing, for this process and its children only. Without the
 * privilege for that it does nothing, as some commands need neither. Call it before any thread
 * starts.
 */
bool bare_root_furnish(GError **error);
