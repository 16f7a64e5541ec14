/* Every instruction that one activation has run, rebuilt from its marks. */
#pragma once

#include "trace/why/journal.h"

enum {
	NO_MARK = G_MAXUINT,
	MAX_PATH_STEPS = 2000000,
	MAX_KEPT_FORKS = 256,
};

struct path_step {
	guint op;
	guint mark;	 /* Its own, or else NO_MARK. */
	uint64_t source; /* The address that it reads; 0 if none is known. */
};

/* A step that could have gone another way. */
struct path_fork {
	guint step;
	bool is_taken;
	bool is_guess; /* The marks would be the same either way. */
	struct origins before;
};

struct path_call {
	guint step;
	guint marks_before; /* How many the activation has had by then. */
	struct origin arguments[ARGUMENT_REGISTERS];
	bool has_result; /* A later mark has shown at least its low byte. */
	uint64_t result;
};

enum path_end {
	PATH_WHOLE,
	PATH_UNPROBED, /* The last step has no probe to tell where it went. */
	PATH_BROKEN,   /* The marks fit no path through the code. */
};

typedef struct path {
	const journal *log;
	const struct activation *call;
	struct routine *code;
	enum path_end end;
	GArray *steps, *calls;
	GQueue forks; /* The last of them. */
	bool has_more_forks;
	struct origins state; /* At the end. */
} path;

path *path_new(const journal *log, const struct activation *call);
void path_free(path *taken);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(path, path_free)

static inline const struct path_step *path_step(const path *taken, guint step)
{
	return &g_array_index(taken->steps, struct path_step, step);
}

static inline struct op *path_op(const path *taken, guint step)
{
	return routine_op(taken->code, path_step(taken, step)->op);
}

/* The call or tail call of @step; or NULL. */
struct path_call *path_find_call(const path *taken, guint step);
