/* Which of several folded functions a request means, and the calls that are meant for those. */
#pragma once

#include "dwarf/sites/folding.h"
#include "probe/resolve/failure.h"
#include "probe/resolve/target.h"
#include "probe/spec/spec.h"

/* An instruction that leads to a function's entry. */
struct incoming_call {
	uint64_t address;
	struct condition condition;
	bool is_jump;			      /* A tail call, which pushes no return address. */
	const struct folded_function *callee; /* Whom it is meant for; NULL if nothing is folded. */
};

/* Whether @point names @one. @site is one of its sites, in their shared code. */
bool folded_is_named(const struct probe_point *point, const struct site *site,
		     const struct folded_function *one);
/* The names of those of @folded that are not the function of @site. */
char *folded_list_others(const struct site *site, const GArray *folded);

/* Whether several of @folded have their own address at @entry, so that a pointer may mean any. */
bool folded_has_twins(const GArray *folded, uint64_t entry);

/*
 * The struct incoming_call of each direct call of the code at @entry, and of each jump to it from
 * outside. @folded has the functions that share that code, or is NULL. It fails if some callee is
 * unknown, with a reason that completes "kp cannot probe its calls instead: ...".
 */
GArray *incoming_calls_find(target *opened, const struct site *entry, const GArray *folded,
			    failure *why);
/* Whether there can be no others, through a pointer or from another file. */
bool incoming_calls_are_all(target *opened, const struct site *entry);
