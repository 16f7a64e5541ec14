/* The plain meaning of an expr. The generated BPF code is tested against it. */
#pragma once

#include "value/datum.h"
#include "value/expr.h"

struct expr_machine {
	/*
	 * Asked first for every node. It returns DATUM_ABSENT for one that it does not know, which
	 * is then computed from its operands.
	 */
	enum datum_state (*lookup)(void *data, const expr *node, uint64_t *value);
	/* For a load that `lookup` does not know. May be NULL. */
	bool (*load)(void *data, const expr *node, uint64_t address, uint64_t *value);
	void *data;
};

/* DATUM_READ, DATUM_FAULT after a failed load, or DATUM_UNAVAILABLE. */
enum datum_state expr_evaluate(const expr *tree, const struct expr_machine *machine,
			       uint64_t *value);
