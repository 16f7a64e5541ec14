/* What a site allows: a probe at all, and one at the entry of the same call. */
#pragma once

#include "dwarf/sites/site.h"
#include "probe/plan/plan.h"

/* Whether the kernel would take a probe at @address. @why may be NULL. */
bool site_is_allowed(target *opened, uint64_t address, const struct plan_options *options,
		     failure *why);
/* The same for the place of @site, which must be exact too unless the options say otherwise. */
bool site_is_usable(target *opened, const struct site *site, const struct plan_options *options,
		    failure *why);
/* The value for `frame` of @planned. */
const expr *site_find_frame(target *opened, const struct plan_site *planned);
/* False if no jump leads back to the function's first instruction. */
bool site_may_start_loop(target *opened, const struct site *entry);
/* The value for `can_save_entry` of @planned, which stands at @site. */
bool site_can_save_entry(target *opened, const struct site *site, const struct plan_site *planned,
			 const struct plan_options *options);
