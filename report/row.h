/* The samples that have one key: a line of `kp report`. */
#pragma once

#include "report/sort_key.h"
#include "report/weight.h"

struct row {
	struct weight self;
	uint64_t total; /* The period, with that of its callees if they count. */
	struct share *shares;
	uint32_t size;	/* Of the key. */
	uint32_t depth; /* Of its longest call graph. */
	uint64_t key[]; /* A packed_key. */
};

static inline const packed_key *row_key(const struct row *row)
{
	return (const packed_key *)row->key;
}

/* For a row whose key is nothing but a text. */
static inline const char *row_text(const struct row *row)
{
	return (const char *)row->key;
}
