/* $argN in a program. Only kprobes know it, so kp names the register or the place on the stack. */
#pragma once

#include "probe/plan/plan.h"
#include "probe/resolve/failure.h"

/* Replaces the $argN in @fetch, which is to be read as @type at @site. */
bool numbered_argument_spell(const target *opened, const struct plan_site *site,
			     const struct fetch_type *type, GString *fetch, failure *why);
