/*
 * A program's return probe is two events. NAME__return is on the return instructions, and
 * NAME__tail on the jumps by which the function leaves its result to another. Either may end in a
 * number, as NAME__return_1 does.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct filter;

#define RETURN_SUFFIX "__return"
#define TAIL_SUFFIX "__tail"

/* Each gives the name of the other event, or NULL if @event is not of the kind that it takes. */
char *tail_event_of_return(const char *event);
char *return_event_of_tail(const char *event);
/* filter_match_event(), by which NAME__tail goes with NAME__return unless it is excluded by name.
 */
bool filter_match_probe(const struct filter *wanted, const char *group, const char *event);
