/* The tallies, put together by key and sorted. */
#pragma once

#include "base/histogram.h"
#include "bpf/tallies.h"

struct group {
	const struct hit_table *table;
	unsigned rank; /* Among the groups of its table, from 0. */
	struct datum keys[MAX_KEY_FIELDS];
	uint64_t count;
	uint64_t sum;
	uint64_t total_time;
	uint64_t unread;   /* Hits without their value or their summand. */
	histogram *values; /* NULL if nothing is measured. */
};

struct grouping {
	const struct aggregation *wanted;
	const hit_tables *tables;
	/* Gives stacks that read alike, as those of two processes may, one id. May be NULL. */
	uint64_t (*merge_stack)(void *context, uint64_t id);
	void *context;
};

/* Each struct group: by table, then the largest sum, time or count first. */
GPtrArray *groups_collect(const tallies *counted, const struct grouping *grouping);

static inline bool group_sum_is_signed(const struct group *group, const struct aggregation *wanted)
{
	return hit_table_field(group->table, wanted->field_count - 1)->type.is_signed;
}
