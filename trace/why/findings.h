/* The failures so far, with those of one cause counted together. */
#pragma once

#include "trace/why/cause.h"
#include "trace/why/roots.h"

struct finding {
	const struct root *asked;
	int64_t result;
	struct cause *cause;
	/* These are of the same call as the values in the cause. */
	struct shown_values arguments;
	char *comm; /* Or NULL. */
	pid_t thread;
	uint64_t count; /* In its latest run of the command. */
	char *key;
	unsigned round, run;
};

typedef struct findings {
	GPtrArray *list; /* In the order of their first occurrences. */
	GHashTable *by_key;
	unsigned round, run;
	uint64_t unexplained; /* The failures of this run that are in no finding. */
} findings;

findings *findings_new(void);
void findings_free(findings *all);

/* Takes the members of @seen, and counts it. Returns the finding that it has joined. */
struct finding *findings_add(findings *all, struct finding seen);
void findings_count(findings *all, struct finding *again);
/* Drops each that a later round has told more about. */
void findings_settle(findings *all);
/* Whether one of them would gain from another occurrence. */
bool findings_are_open(const findings *all);
