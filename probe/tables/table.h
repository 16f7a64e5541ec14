/*
 * From plans to what a backend does at each hit.
 *
 * The sites of one event read different things in different ways, and a return needs what its entry
 * has read. A table puts that in one shape: a row of numbered slots, one for each value.
 *
 *   handle%return req->id name        slot 0: id   slot 1: name   slot 2: ret   slot 3: duration
 *
 *     handle+0    HIT_BEGIN   fills slots 0 and 1, and keeps the row under (thread, frame)
 *     handle+57   HIT_END     takes that row, fills slots 2 and 3, tests the filter, and delivers
 * it handle+90   HIT_END     the same, by other instructions
 *
 * A backend knows nothing of requests, types or names. It gets sites, each with a role and an expr
 * for each slot, and it hands back rows. The table's fields then say what the slots mean.
 */
#pragma once

#include "events/event.h"
#include "probe/plan/plan.h"
#include "probe/tables/role.h"
#include "value/predicate.h"

/* The keys of kp stat that are call stacks. */
#define NAME_STACK "stack"
#define NAME_USER_STACK "ustack"

struct slot_read {
	unsigned slot;
	enum slot_kind kind;
	/* The number, or the string's address. If it is NULL, the slot only gets `state`. */
	const expr *value;
	enum datum_state state;
	const struct plan_field *source; /* NULL for what every hit has, such as its CPU. */
	const expr *length;		 /* Of counted bytes. */
	unsigned limit;			 /* Of any text: see MAX_TEXT_BYTES. */
};

struct hit_site {
	unsigned index; /* Among the sites of all tables. */
	struct hit_table *table;
	enum hit_role role;
	const struct plan_site *planned;
	target *opened;			/* NULL for an event that exists already. */
	const struct event *tracepoint; /* If it is one of the kernel's; it then has no `def`. */
	const probe_spec *spec;		/* NULL for an event that exists already. */

	/* From hit_table_choose_columns() on. Any of the exprs may be NULL. */
	GArray *reads;	       /* struct slot_read */
	const expr *condition; /* The hit counts only if this is not 0. */
	const expr *owner;     /* The goroutine. Without one, calls belong to their thread. */
	const expr *frame;  /* Tells the owner's calls apart. Without one, the last ends first. */
	const expr *caller; /* The return address, where frame pointers would skip it. */
	unsigned shift;	    /* Its probe is this many bytes further on: see bpf/past_ftrace.h. */
	bool needs_entry_registers;
	bool may_retry; /* A user string that cannot be read is tried again at a HIT_RETRY. */
};

/* Where the values of a field are, and who reads them. */
struct column {
	unsigned slot;	   /* The first, if it is an array. */
	bool at_end;	   /* Of a pair. */
	const expr *input; /* For what every hit has; NULL for an argument. */
	enum slot_kind kind;
};

enum graph_part {
	GRAPH_NONE,
	GRAPH_ROOT,
	GRAPH_BELOW,
};

struct hit_table {
	unsigned index;
	char *name; /* "probe_app:handle__return", or for kp stat's answers "handle". */
	const char *cgroup;
	enum graph_part graph_part;
	GPtrArray *sites; /* struct hit_site */

	/* From hit_table_choose_columns() on. */
	GArray *fields;	 /* struct field: those that were chosen, then what filters need besides. */
	GArray *columns; /* struct column, one for each field. */
	guint chosen_count;
	unsigned slot_count;
	bool is_paired;
	predicate *filter;   /* Bound to the fields; or NULL. */
	GArray *user_fields; /* For each argument of a --bpf-filter, its field (int) or -1. */
};

typedef struct hit_tables {
	GPtrArray *tables;  /* struct hit_table */
	GPtrArray *sites;   /* struct hit_site, of all tables. */
	GPtrArray *helpers; /* The struct plan_site of the sites that no plan has. */
} hit_tables;

hit_tables *hit_tables_new(void);
void hit_tables_free(hit_tables *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hit_tables, hit_tables_free)

struct hit_table *hit_tables_add(hit_tables *set, const char *name);
/* @site gives the table, role and origin. What it points to is borrowed. */
struct hit_site *hit_tables_add_site(hit_tables *set, struct hit_site site);

static inline const struct field *hit_table_field(const struct hit_table *table, guint index)
{
	return &g_array_index(table->fields, struct field, index);
}

static inline const struct column *hit_table_column(const struct hit_table *table, guint index)
{
	return &g_array_index(table->columns, struct column, index);
}

static inline const struct slot_read *hit_site_read(const struct hit_site *site, guint index)
{
	return &g_array_index(site->reads, struct slot_read, index);
}

/* Whether a call stack is one of the values that it reads. */
static inline bool hit_site_reads_stack(const struct hit_site *site)
{
	for (guint i = 0; i < site->reads->len; i++)
		if (hit_site_read(site, i)->kind >= SLOT_STACK)
			return true;
	return false;
}

/* Whether its hits can be delivered, as opposed to serving those of other sites. */
static inline bool hit_site_delivers(const struct hit_site *site)
{
	return site->role == HIT_POINT || site->role == HIT_END;
}

/* Whether it is one of those that a pattern matches, without which a run can go on. */
static inline bool hit_site_is_matched(const struct hit_site *site)
{
	return site->spec && site->spec->point.kind == POINT_FUNCTION && site->spec->point.pattern;
}

/* The file whose addresses the site has, if it is at hand; or NULL. */
static inline elf_file *hit_site_code(const struct hit_site *site)
{
	return site->opened && !site->planned->is_imported ? site->opened->image->code : NULL;
}

/* The processor whose registers the site's exprs name. */
const struct arch *hit_site_arch(const struct hit_site *site);
bool hit_site_is_user(const struct hit_site *site);
/* Whether the table's filter tests something that the site's hits do not have. */
bool hit_site_lacks_tested_field(const struct hit_site *site);
/* The site's field with this name, or else with this expression; or NULL. */
const struct plan_field *hit_site_find_field(const struct hit_site *site, const char *name);
/* Adds to @error the arguments that the sites of @set have. Returns false. */
bool hit_tables_hint_arguments(const hit_tables *set, GError **error);
