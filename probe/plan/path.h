/*
 * The probes that show which lines a function runs. Each sits on one instruction, and stands for
 * all the lines that start there. Its hits have two values: the number of its stop, and the
 * register that says which way a branch goes.
 */
#pragma once

#include "probe/plan/plan.h"

#define PATH_STOP_FIELD "stop"
#define PATH_BITS_FIELD "bits"

/* The strings live as long as the target. */
struct path_line {
	const char *path;
	unsigned number;
	const char *text; /* NULL without the source of this build. */
};

enum passing_kind {
	PASSING_ENTRY, /* Its line is the declaration. */
	PASSING_LINE,
	PASSING_JUMP_BACK, /* To the first instruction, so that is no new call. It has no line. */
};

/* What a hit stands for, if its bits pass the test. */
struct passing {
	enum passing_kind kind;
	const struct path_line *line;
	uint32_t test; /* See code/bit_test.h. */
};

struct path_stop {
	GArray *passings; /* In the order in which they happen. */
};

typedef struct path_plan {
	GArray *stops;	       /* struct path_stop */
	GPtrArray *lines;      /* Owns each struct path_line. */
	GPtrArray *unfollowed; /* Those that no probe sees exactly. They may run, and never show. */
} path_plan;

/* For the bodies of the function of @spec, but not its inlined copies. *@probes gets their sites.
 */
path_plan *path_plan_new(target *opened, const probe_spec *spec, const struct plan_options *options,
			 probe_plan **probes, GError **error);
void path_plan_free(path_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(path_plan, path_plan_free)
