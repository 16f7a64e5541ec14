/* The arguments of a probe on an SDT marker. */
#pragma once

#include "elf/sdt_operand.h"
#include "probe/plan/plan.h"

/* Whether a marker can have @argument at all: argN, $argN, $params, $vars or a raw fetch. */
bool marker_argument_check(const struct probe_argument *argument, GError **error);
struct marker_job {
	target *target;
	const struct backend *backend; /* NULL for a plain definition. */
	struct plan_site *site;
	const GArray *operands; /* struct sdt_operand */
};

/* Adds to the site the fields that @argument stands for, or omissions that say why not. */
void marker_argument_add(const struct marker_job *job, const struct probe_argument *argument);
