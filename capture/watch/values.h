/* Fills the slots of a watched variable's table from the bytes of one write. */
#pragma once

#include "capture/watch/history.h"
#include "probe/plan/watch.h"
#include "probe/tables/table.h"

struct write_values {
	struct datum slots[MAX_TABLE_SLOTS];
	/* What the slots of texts point to. */
	uint64_t bytes[WATCH_MOMENTS];
};

void write_values_read(struct write_values *values, const struct hit_site *site,
		       const struct seen_write *write);
/* Whether the filter of the table tests a value that is not known. */
bool write_values_lack_tested(const struct write_values *values, const struct hit_site *site);
