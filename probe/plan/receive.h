/* Gives the object that an argument names to a site, as the fields that its backend can read. */
#pragma once

#include "probe/plan/argument_job.h"
#include "probe/variables/object.h"

/* One value that was asked for, or that $vars stands for. */
struct request {
	struct argument_job *job;
	GPtrArray
		*names; /* Taken, also by what was left out, so that all sites name things alike. */
	const struct probe_argument *argument;
	unsigned position;
	const char *expression;
	const char *name;
	bool is_result;
	bool is_named; /* Not from $params or $vars. */
	unsigned room; /* For the parts of a whole value. */
};

/* These return how many values can be read, and set @why if that is none. */
unsigned receive_object(const struct receiver *receiver, const struct request *request,
			const struct object *object, failure *why);
unsigned receive_fetch(const struct receiver *receiver, const struct request *request,
		       const char *fetch, struct fetch_type type, failure *why);

/* Adds to @names a name that is not there yet: @wanted, or else @longer, maybe with a number. */
const char *receive_take_name(GPtrArray *names, const char *wanted, const char *longer);
/* Notes at the job's main site that @expression is left out, and clears @why. */
void receive_omit(const struct argument_job *job, const char *expression, failure *why);
