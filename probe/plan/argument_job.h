/* The sites that the arguments of a request go to. */
#pragma once

#include "probe/plan/plan.h"

struct visible;

/* A definition that takes arguments. */
struct receiver {
	struct plan_site *planned; /* NULL if there is none. */
	const struct site *site;   /* Where the variables are looked up. */
	enum moment moment;
};

struct argument_job {
	target *target;
	const struct plan_options *options;
	probe_plan *plan; /* Takes the notes. */
	struct receiver main;
	/* For a return: who gets the parameters, each tried in turn. */
	struct receiver saved;
	struct receiver entry;
	bool is_return;
	bool is_trial; /* Only to see whether anything can be read: one member of a struct will do.
			*/
	bool used_saved;
	const struct visible *scope; /* Of the main site, if the caller has it at hand. */
};
