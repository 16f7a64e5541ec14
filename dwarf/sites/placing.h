/* Finds the instruction on which a probe sees just the passes through one moment of the code. */
#pragma once

#include "dwarf/sites/flow.h"
#include "dwarf/sites/site.h"

struct placement {
	uint64_t address;
	struct condition condition;
	struct changes changes; /* Between the moment and the probe. */
};

/* The moment before @node runs. */
bool place_before(debug_info *info, const struct flow *flow, guint node, struct placement *place);
/* The moment on the way from @from to @to, which is NO_NODE if that leaves the function. */
bool place_between(debug_info *info, const struct flow *flow, guint from, guint to,
		   struct placement *place);
void site_move(struct site *site, const struct placement *place);
/* Moves @site off such a NOP as below, if that can be done; to a branch only with @conditions. */
void site_leave_nop(debug_info *info, struct site *site, bool conditions);

/*
 * From about Linux 6.18 on, a uprobe on a NOP of five bytes becomes a call, which overwrites what
 * lies below the stack pointer. Whether the function of @symbols at @address may keep data there.
 */
bool nop_endangers_red_zone(elf_file *file, const symbol_table *symbols, uint64_t address);
