/* A place in the code, and where that is in the source. */
#pragma once

#include "code/condition.h"
#include "code/effects.h"
#include "code/fragment.h"
#include "dwarf/index/debug_info.h"
#include "dwarf/read/lists.h"

enum site_kind {
	SITE_ENTRY,	  /* Of `frame`. */
	SITE_STATEMENT,	  /* The start of the line in `position`. */
	SITE_INSTRUCTION, /* An address, given as such. */
};

struct site {
	enum site_kind kind;
	uint64_t address;
	uint32_t view;
	/* An entry without a unit is unknown: there is no DWARF, or the frame is in doubt. */
	struct die function; /* Out of line. */
	struct die frame; /* Whose variables are in scope: `function`, or a copy inlined in it. */
	struct source_position position;
	struct condition condition; /* At a branch: a hit counts only if this holds. */
	bool is_shared;		    /* The paths of other lines or functions come here too. */
	/*
	 * A probe may have to sit a little before or after `address`, where the variables are
	 * looked up. Then this is its place, and `changes` has what may be overwritten between the
	 * two.
	 */
	uint64_t moved_to;
	struct changes changes;
	bool lacks_values; /* The line has no code here, so the debug info has no moment for it. */
};

GArray *site_array_new(void);
/* By address and view. Drops repeats. */
void site_array_sort(GArray *sites);

/* The entry of the function that starts at @address, or else that instruction. */
struct site site_at_address(debug_info *info, uint64_t address);
/* The entry of @frame, which is @function or lies in it. */
bool site_at_entry(debug_info *info, const struct die *function, const struct die *frame,
		   struct site *site);

static inline bool site_is_inlined(const struct site *site)
{
	return site->frame.unit && !die_equal(&site->frame, &site->function);
}

/* Where the probe goes. */
static inline uint64_t site_place(const struct site *site)
{
	return site->moved_to ? site->moved_to : site->address;
}

static inline bool site_is_assembly(const struct site *site)
{
	return site->function.unit && site->function.unit->language == DW_LANG_Mips_Assembler;
}

/* The frames (struct die) from the out-of-line function down to the site's. NULL if unknown. */
GArray *site_frames(const struct site *site);
