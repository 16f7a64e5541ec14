/* The code that an inquiry has come across, and which of its instructions are to be probed. */
#pragma once

#include "probe/resolve/targets.h"
#include "trace/why/routine.h"

enum {
	MAX_WANTED_SITES = 2000
};

/* A link-time address. `opened` is NULL if it lies in no file that kp can read. */
struct address {
	target *opened;
	uint64_t at;
};

/* An instruction at which variables are to be read. */
struct value_site {
	struct routine *code;
	guint op;
	struct site site;
	probe_spec *spec;
};

typedef struct atlas {
	target_set *targets;
	target *home;	/* The program, or else the kernel. */
	uint64_t shift; /* Of the kernel. */
	GPtrArray *routines;
	GHashTable *known;    /* By target: what has been read of it. */
	GHashTable *names;    /* By the kernel's running addresses. */
	guint wanted, wishes; /* How many sites are wanted; and those and other things. */
	GArray *value_sites;
	bool is_full; /* One was refused for MAX_WANTED_SITES. */
} atlas;

/* @targets is borrowed, and has opened @home. */
atlas *atlas_new(target_set *targets, target *home, GError **error);
void atlas_free(atlas *map);

/* Where an address of the running kernel is. */
struct address atlas_locate(atlas *map, uint64_t running);
/* Its function's symbol, without ".cold", as an interned string; or NULL. */
const char *atlas_name(atlas *map, uint64_t running);
/* Where the direct call @one of @code leads, if that is known. */
struct address atlas_callee(const atlas *map, const struct routine *code, const struct op *one);
/* The function at or around @address; or NULL, with *@obstacle as for routine_new(). */
struct routine *atlas_routine(atlas *map, struct address address, const char **obstacle);

/* Has the next round probe that instruction and the entry. Returns whether it is new to this one.
 */
bool atlas_want(atlas *map, struct routine *code, guint number);
/* The same for each instruction from @number on that a path needs. */
bool atlas_want_from(atlas *map, struct routine *code, guint number);
