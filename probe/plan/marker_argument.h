/* The arguments of a probe on an SDT marker. */
#pragma once

#include "elf/sdt_operand.h"
#include "probe/plan/plan.h"

/* Whether a marker can have @argument at all: argN, $argN, $params, $vars or a raw fetch. */
bool marker_argument_check(const struct probe_argument *argument, GError **error);
/* Adds @argument to @site, or an omission that says why not. @operands are those of its note. */
void marker_argument_add(const target *opened, struct plan_site *site, const GArray *operands,
			 const struct probe_argument *argument);
