/* Checks a record against the layout of its type, and turns one of the other byte order round. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/format.h"

enum {
	RECORD_TYPE_MOST = UINT16_MAX /* simpleperf counts its own from 32769. */
};

void record_swap_header(struct perf_event_header *header);
/* The type's own fields; see sample_swap() for samples and sample ids. */
void record_swap_body(struct perf_event_header *record);
void record_swap_attr(struct perf_event_attr *attr);

/* Whether kp reads records of @type, or knows that it has no use for them. */
static inline bool record_type_is_known(uint32_t type)
{
	return type <= PERF_RECORD_KERNEL_LAST ||
	       (type >= PERF_RECORD_USER_FIRST && type <= PERF_RECORD_USER_LAST);
}

/* Whether a record could start like this. Types that are newer than kp count. */
static inline bool record_header_is_sound(const struct perf_event_header *header)
{
	return header->type && header->type <= RECORD_TYPE_MOST &&
	       header->size >= sizeof(*header) &&
	       (header->type >= PERF_RECORD_USER_FIRST || header->size % 8 == 0);
}

/*
 * Whether @record holds its fields, its counted entries and the end of its name, followed by
 * @id_size bytes of sample id.
 */
bool record_is_whole(const struct perf_event_header *record, size_t id_size);
