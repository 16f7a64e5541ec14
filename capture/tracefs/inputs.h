/*
 * What the kernel has to record so that kp can compute a site's values without BPF.
 *
 * tracefs has no arithmetic, so each expr is cut into the registers and loads that it starts from.
 * Those become the arguments of the definition, and kp evaluates the rest at each hit:
 *
 *     p->n * 2 + i      v0=+11(%di):string   v1=+8(%di):x32   v2=%si:x64
 *
 * The kernel leaves no mark when it fails to read a number, but it does for a string. So each load
 * that could fail has a witness, here v0: a string at the number's last byte, where a NUL is near.
 *
 * The kernel drops a kprobe's hit, with a warning in its log, if two long strings are in it. So
 * each string after the first gets a definition of its own at the same place: a part of the site.
 */
#pragma once

#include "probe/plan/backend.h"
#include "probe/tables/table.h"

extern const struct backend tracefs_backend;

enum input_kind {
	INPUT_KIND_WITNESS, /* First in the definition, as a uprobe's strings share one page. */
	INPUT_KIND_NUMBER,
	INPUT_KIND_STRING,
};

struct site_input {
	enum input_kind kind;
	/* The register or load; for a string, its address; or the field, if only the kernel knows
	 * it. */
	const void *key;
	char *fetch, *type;
	unsigned part; /* Which of the site's definitions has it. 0 is the main one. */
	const struct trace_field *recorded; /* The caller's, once the event exists. */
};

/* The struct site_input for all exprs of @site, in their order in its definition. */
GArray *site_inputs_list(const struct hit_site *site, GError **error);
/* NULL if there is none. */
const struct site_input *site_inputs_find(const GArray *inputs, enum input_kind kind,
					  const void *key);
