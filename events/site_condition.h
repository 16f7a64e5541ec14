/*
 * A probe on a branch fires whichever way the branch goes. To count one way only, its definition
 * gets two more fields:
 *
 *   p:probe_app/f__tail /app:0x1234 kp__bits=%flags:x64 kp__test=\2389:u32
 *
 * kp gives every event that has them a filter which applies each site's test, and leaves them out
 * of the format that it shows and records.
 */
#pragma once

#include "code/condition.h"
#include "tracefs/definition.h"

/* All the sites of an event need the fields if one does. */
void site_condition_add(probe_def *def, const struct condition *condition);
/* The register's name is borrowed from @def. All zeros if it has no condition. */
struct condition site_condition_of(const probe_def *def);
bool site_condition_is_field(const char *name);

/* Whether the text of an event's format file has the fields. */
bool site_conditions_in_format(const char *format);
char *site_conditions_hide(const char *format);
/* The kernel's filter for an event with the definitions @defs. */
char *site_conditions_filter(const GPtrArray *defs);
