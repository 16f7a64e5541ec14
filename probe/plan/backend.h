/*
 * What the planner asks of whoever will read the values: can you fetch this, and if not, why?
 *
 *   definition_backend   kp probe and -D. The kernel reads and shows the values.
 *   bpf_backend          Temporary probes. kp generates code for any expr.
 *   tracefs_backend      Temporary probes without BPF. The kernel records registers and memory,
 *                        and kp computes the rest.
 */
#pragma once

#include "probe/plan/plan.h"

struct field_job {
	struct fetch_place *place;
	struct plan_site *site;
	probe_plan *plan; /* Takes the notes. */
};

struct backend {
	/*
	 * kp gets the values as numbers and works on them. The site's definition then gives only
	 * its place, and each field's value is bound first: see backend_add_field().
	 */
	bool computes;
	bool has_entry_values;
	/* It takes any expr as an address, counts bytes, and has room for hundreds of values. */
	bool is_general;
	/* It may put @wanted into a form that suits it. NULL takes anything. */
	bool (*accept)(const struct field_job *job, struct plan_field *wanted, failure *why);
};

/* It can do what BPF can, and only serves to find out whether something could be read. */
extern const struct backend ablest_backend;

/*
 * Offers @wanted to @chosen, and moves it into the site if that accepts it.
 *
 * For a backend that computes, link-time addresses are first replaced by what finds them at the
 * hit: the instruction pointer in a program, and a symbol in the kernel. They stay only at a
 * uretprobe, which has no register that tells where the file lies.
 */
bool backend_add_field(const struct backend *chosen, const struct field_job *job,
		       struct plan_field *wanted, failure *why);

/* What backend_add_field() makes of @tree for a backend that computes; or NULL. */
const expr *backend_bind_tree(const struct field_job *job, const expr *tree, failure *why);

/* Whether a temporary probe with BPF could read @wanted at the same place. It may rewrite that. */
bool backend_could_compute(const struct field_job *job, struct plan_field *wanted);
