/* Says a symbolic value in tracefs's fetch syntax, or why that cannot be done. */
#pragma once

#include "probe/variables/object.h"

/* Which moment's registers a fetch sees. */
enum moment {
	MOMENT_PROBE,
	MOMENT_RETURN,	    /* A return probe's. */
	MOMENT_SAVED_ENTRY, /* The argument registers that a return probe saved at the entry. */
};

struct fetch_place {
	target *target;
	uint64_t address;
	enum moment moment;
	struct changes changes; /* A fetch must read none of it; see struct site. */
	const char *external;	/* As in struct object. */
	bool used_file_offset;	/* Set when a fetch has @+OFF in it. */
};

/* The code that a failure has if the entry saved nothing to read the value from. */
#define FAILURE_NOT_SAVED "not-saved"

/* The memory at @address, in user space if @user. */
char *fetch_text_of_memory(struct fetch_place *place, const struct value *address, bool user,
			   failure *why);
/* @value without its scale and last offset. For a link-time address, sets *@shortfall to the rest.
 */
char *fetch_text_of_base(struct fetch_place *place, const struct value *value, uint64_t *shortfall,
			 failure *why);
