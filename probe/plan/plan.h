/* What a request comes to: definitions, and each site or argument left out with its reason. */
#pragma once

#include "code/call_step.h"
#include "code/condition.h"
#include "probe/plan/field.h"
#include "probe/spec/spec.h"
#include "probe/values/limits.h"

/* Follows the name of a place in kp's own output. The name of its event has __shared. */
#define SHARED_MARK " (shared)"

enum {
	PLAN_DEFAULT_MOST_SITES = 8192
};

/* All zeros is what plain `kp probe` does. */
struct plan_options {
	unsigned most_sites; /* 0 for the default. */
	bool no_inlines;
	bool strict;	/* Any omission is an error. */
	bool force;	/* Probe an offset even if the code before it cannot be decoded. */
	bool at_boot;	/* The probes are for the boot configuration, when init code is still there.
			 */
	bool shared;	/* Probe a place that other lines or functions reach too, and label it. */
	bool uretprobe; /* A program's return is probed by replacing the return address. */
	bool conditions; /* Only kp reads the events, so a site may count only if a test holds. */
	bool follows;	 /* The caller also applies the steps of code/call_step.h. */
	bool enables;	 /* The caller also turns on the plan's `enabler`. */

	/* Who reads the values; NULL for plain definitions. See probe/plan/backend.h. */
	const struct backend *backend;
	bool entries; /* Give each return site a ROLE_PAIRED_ENTRY, even one without arguments. */
	bool raw_at_entry; /* A return reads raw fetches at its entry, but for $retval. */
	struct value_limits limits;
	const GArray
		*functions; /* Entries (uint64_t) to take in place of the pattern's; or NULL. */
};

#define URETPROBE_UNUSED "--uretprobe is for a probe on a return in a program, and there is none"

/* What a temporary probe calls $retval, in place of perf's argN. */
#define RESULT_NAME "ret"

struct omission {
	char *expression; /* NULL if the whole site is left out. */
	enum failure_code code;
	/* Follows the expression: "is optimized out". Or says it all, for a site. It is NULL in an
	 * imported plan, whose notes tell it. */
	char *reason;
	char *hint; /* The next step, or NULL. */
	struct formula formula;
	bool is_traceable; /* As in a failure. */
};

struct inlined_call {
	char *caller;
	char *path;
	unsigned line;
};

enum site_role {
	ROLE_ENTRY,  /* Of a function or an inlined copy. */
	ROLE_INSIDE, /* A line, an offset or a marker. */
	ROLE_RETURN, /* The kernel's own return probe, which is set at the entry. */
	ROLE_RETURN_INSTRUCTION,
	ROLE_TAIL_CALL,	   /* A jump by which the function leaves its result to another. */
	ROLE_PAIRED_ENTRY, /* Records the arguments for the return sites of its function. */
};

/* Strings are owned, and may be NULL where nothing is known. */
struct plan_site {
	probe_def *def; /* NULL if the site is left out; the first omission says why. */
	enum site_role role;
	uint64_t address;	   /* At link time. */
	uint64_t function_address; /* Of the out-of-line function. Pairs entries with returns. */
	uint64_t values_at; /* Where the variables were looked up, if the probe sits beside that; or
			       0. */
	/* The function's entry is known, is compiled code, and is passed once for each call. */
	bool can_save_entry;
	/* Its addresses may not be those of the files here, and only tell functions apart. */
	bool is_imported;
	probe_def *entry; /* The place of that entry, in a plan that travels; or NULL. */
	/* The canonical frame address, which is the same throughout a call. NULL if it is unknown.
	 * At a call, it is still to be lowered by `stack_shift`. */
	const expr *frame;
	/* From 1 on, for the sites of each inlined copy whose returns are probed. Such copies share
	 * a frame, and the end of one may be the entry of the next. */
	unsigned copy;
	bool shows_frame; /* Its hits say what that came to. */
	uint32_t view;	  /* GCC's location view, or UINT32_MAX. */
	struct condition condition;
	bool is_shared;
	enum call_step step;
	unsigned chain;	 /* With a step: the same for the sites that follow the same calls. */
	bool is_at_call; /* It stands for the entry, on an instruction before or just after it... */
	unsigned stack_shift; /* ...and will push this many bytes. */
	char *callee;	      /* Of a tail call. */
	char *function;	      /* As the source calls it; the inlined one in an inlined copy. */
	char *symbol;
	uint64_t symbol_offset;
	char *path;
	const char *short_path; /* The end of `path` that lies in the compilation folder. */
	unsigned line;
	int relative_line; /* From the function's declaration; -1 if unknown. */
	GArray *inlined;   /* struct inlined_call, innermost first. */
	GArray *fields;	   /* struct plan_field. Of a plain definition, its first arguments. */
	GArray *omissions; /* struct omission */
};

typedef struct probe_plan {
	GPtrArray *sites;    /* struct plan_site, each with a definition; never empty. */
	GPtrArray *left_out; /* struct plan_site, each without one. */
	GPtrArray *notes;    /* Sentences that the user should see. */
	/* With `enables`: a marker that must be on for the sites to be reached; or NULL. */
	probe_def *enabler;
} probe_plan;

/*
 * Needs no privilege and changes nothing. The definitions carry the names that were asked for, or
 * the default ones; probe/plan/naming.h then makes those unique. @opened must outlive the plan.
 */
probe_plan *probe_plan_new(target *opened, const probe_spec *spec,
			   const struct plan_options *options, GError **error);
/* The same, and on failure *@plan still says what was left out, if it came that far. */
bool probe_plan_try(target *opened, const probe_spec *spec, const struct plan_options *options,
		    probe_plan **plan, GError **error);
void probe_plan_free(probe_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(probe_plan, probe_plan_free)

/* Appends a copy of each definition to @defs, from probe_def_array_new(). */
void probe_plan_append_defs(const probe_plan *plan, GPtrArray *defs);
/* Each `def` and `entry` of its sites, and its `enabler`, borrowed. */
GPtrArray *probe_plan_list_places(const probe_plan *plan);
/* For plain definitions: the arguments by which conditions are tested. See events/site_condition.h.
 */
void probe_plan_add_conditions(const probe_plan *plan);
/* Or inlined returns, which need BPF just as much. */
bool probe_plan_has_steps(const probe_plan *plan);
/* The notes, and a sentence for each kind of omission. The array frees them. */
GPtrArray *probe_plan_warnings(const probe_plan *plan);

/* For other sources of plans: markers and saved probes. */
probe_plan *probe_plan_new_empty(void);
void probe_plan_note(probe_plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Takes @site, and files it by whether it has a definition. */
void probe_plan_add(probe_plan *plan, struct plan_site *site);
/* Takes @def, which may be NULL. */
struct plan_site *plan_site_new(probe_def *def, enum site_role role, uint64_t address);
void plan_site_free(struct plan_site *site);
struct omission *plan_site_omit(struct plan_site *site, const char *expression,
				enum failure_code code, const char *reason);
/* Whether its hits end a call, in one way or another. */
bool plan_site_ends_call(const struct plan_site *site);
static inline struct plan_field *plan_site_field(const struct plan_site *site, guint index)
{
	return &g_array_index(site->fields, struct plan_field, index);
}

/* Takes away all of its fields and arguments. */
void plan_site_drop_arguments(struct plan_site *site);
/* Text that is the same for two sites only if their hits would be. */
char *plan_site_identify(const struct plan_site *site);
/* "queue_push:12 (queue.c:88)", or as much of that as is known. */
char *plan_site_describe(const struct plan_site *site);
