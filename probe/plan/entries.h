/*
 * Where to see each call of a function once, and no other. That is its first instruction, unless
 * that runs for something else too: for another function with which it was folded, or for each pass
 * of a loop that starts there. Then kp tries two ways.
 *
 *   - It probes the instructions that call the function. That takes knowing them all.
 *   - A temporary probe marks the arrivals that are not wanted, and skips the hit after each mark.
 *
 * Where neither can be done the function is refused, or with --shared probed and labelled.
 */
#pragma once

#include "probe/plan/sites.h"

enum arrival_kind {
	ARRIVE_AT_ENTRY,
	ARRIVE_AT_CALLS,
	ARRIVE_UNMARKED, /* The first place is the entry, and the others are the marks. */
};

/* One place where the calls are seen. */
struct arrival {
	struct site site; /* Where the parameters are looked up. */
	uint64_t address;
	unsigned stack_shift; /* As in struct plan_site. */
	enum call_step step;
};

typedef struct arrivals {
	GArray *places; /* struct arrival; never empty. */
	enum arrival_kind kind;
	/* That of the code which the calls run, with the names of the function that was meant. */
	struct site entry;
	bool is_folded; /* The calls of other functions run that code too, and must not count. */
} arrivals;

void arrivals_clear(arrivals *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(arrivals, arrivals_clear)

/*
 * For the out-of-line @entry. Without @is_probed nothing will sit on it, and only folding matters.
 * If it fails, it has added the site to those that the plan leaves out.
 */
bool arrivals_find(struct planner *planner, const struct site *entry, bool is_probed,
		   arrivals *found);
/* A site without arguments, or with the reason why the kernel would refuse it. */
struct plan_site *arrival_place(struct planner *planner, const struct arrival *place,
				enum site_role role);
/* @entry's address; or if the kernel would refuse that, a later one that is as good, if any is. */
uint64_t arrival_find_probeable(const struct planner *planner, const struct site *entry);

/* Adds @site, which may be an entry or any other, unless other code's hits would count as its. */
void planner_add_own_site(struct planner *planner, struct site site);
