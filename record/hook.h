/*
 * A user's record hooks (include/kp/hook.h). They run in a process of their own, which shares only
 * the filter's maps with kp, so that no fault of theirs can reach the recording.
 */
#pragma once

#include <stdint.h>

#include "record/hook_options.h"

typedef struct hook hook;

/* Fails in a build that can load none. */
bool hook_check_loadable(GError **error);

/* Compiles and loads the hooks. The strings of @options are borrowed. */
hook *hook_new(const struct hook_options *options, GError **error);
void hook_free(hook *hooks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hook, hook_free)

/* If a hook crashes, exits or hangs, these fail with the reason, and later calls do nothing. */
bool hook_call_start(hook *hooks, GError **error);
bool hook_call_end(hook *hooks, uint64_t samples, uint64_t lost, GError **error);
