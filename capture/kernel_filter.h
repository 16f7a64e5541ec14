/* Gives a --filter to the kernel, for an event whose hits kp does not make itself. */
#pragma once

#include "events/event.h"
#include "probe/plan/plan.h"
#include "value/predicate.h"

/*
 * @parsed is @text as kp reads it, or NULL if only the kernel can. @site, which may be NULL, has
 * the source's types for the event's fields.
 */
bool kernel_filter_apply(struct event *event, const char *text, const predicate *parsed,
			 const struct plan_site *site, GError **error);

/* What the kernel's filters call @name, if it is something that every hit has; or NULL. */
const char *kernel_filter_name_of_common(const char *name);
