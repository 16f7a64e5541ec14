/* The tallies from BPF, put together by key and sorted. */
#pragma once

#include "base/histogram.h"
#include "bpf/tallies.h"

enum cell_state {
	CELL_READ,
	CELL_FAILED, /* Its memory could not be read. */
	CELL_ABSENT, /* The site does not have it. */
};

/* One key of a group. */
struct cell {
	enum cell_state state;
	uint64_t number;
	char *text;  /* For a string; not yet safe to show. */
	bool is_cut; /* The string may go on. */
};

struct group {
	unsigned table;
	struct cell keys[KEY_FIELDS_MOST];
	uint64_t count;
	uint64_t sum;
	uint64_t total_time;
	uint64_t unread;   /* Hits without their value or their summand. */
	histogram *values; /* NULL if nothing is measured. */
};

/* Which fields of one table are signed. */
struct table_signs {
	bool fields[FIELDS_MOST];
};

struct grouping {
	const struct tally_question *question;
	const struct table_signs *signs; /* For each table. */
	/* Gives stacks that read alike, as those of two processes may, one id. May be NULL. */
	uint64_t (*merge_stack)(void *context, uint64_t id);
	void *context;
};

/* Each struct group: by table, then the largest sum, time or count first. */
GPtrArray *groups_collect(const tallies *counted, const struct grouping *grouping);
