/* Checks a record against the layout of its type, and turns one of the other byte order round. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/format.h"

void record_swap_header(struct perf_event_header *header);
/* The type's own fields; see sample_swap() for samples and sample ids. */
void record_swap_body(struct perf_event_header *record);
void record_swap_attr(struct perf_event_attr *attr);

/* Whether kp reads records of @type, or knows that it has no use for them. */
bool record_type_is_known(uint32_t type);
/* Whether a record could start like this. Types that are newer than kp count. */
bool record_header_is_sound(const struct perf_event_header *header);
/*
 * Whether @record holds its fields, its counted entries and the end of its name, followed by
 * @id_size bytes of sample id.
 */
bool record_is_whole(const struct perf_event_header *record, size_t id_size);
