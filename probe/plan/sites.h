/* Makes the planned sites of a request from the resolved ones. */
#pragma once

#include "probe/plan/site_checks.h"

struct planner {
	target *target;
	const probe_spec *spec;
	const struct plan_options *options;
	probe_plan *plan;
	unsigned *read;	   /* For each argument of the request: how many values it has given. */
	char *event;	   /* The name that all sites share; NULL if each has its function's. */
	GPtrArray *chains; /* What each chain of steps is for, in any words. */
	unsigned call_searches; /* How often the whole file was searched for a function's calls. */
};

bool sites_are_few_enough(const struct probe_point *point, guint count,
			  const struct plan_options *options, GError **error);
/* Refuses at once a pattern that is far past that limit, before its sites are looked for. */
bool pattern_is_narrow_enough(const target *opened, const struct probe_point *point,
			      const struct plan_options *options, GError **error);

/* Says where @site is in the source. It has no definition. */
struct plan_site *plan_site_at(target *opened, const struct site *site, enum site_role role);
/* The same with a definition at @address, or else the reason why the kernel would refuse one. */
struct plan_site *planner_place(const struct planner *planner, const struct site *site,
				enum site_role role, uint64_t address);
/* The same at @site's own address, whatever the kernel would say: for trying arguments out. */
struct plan_site *planner_place_anyhow(const struct planner *planner, const struct site *site,
				       enum site_role role);
/* Moves an entry to where the request's variables can be read. */
void planner_settle(const struct planner *planner, struct site *site);
void planner_add_site(const struct planner *planner, struct site site);
void planner_leave_out(const struct planner *planner, const struct site *site, enum site_role role,
		       enum failure_code code, const char *reason, const char *hint);
/* A number from 1 on, which is the same for the same @purpose. */
unsigned planner_number_chain(struct planner *planner, const char *purpose);
/* The name of @site's event, before any suffix. */
char *planner_event_stem(const struct planner *planner, const struct site *site);
/* The event name for the function @name: without a clone's suffix or a version. */
char *event_name_of_function(const char *name);
