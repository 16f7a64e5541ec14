/* A resolved probe, tied to one build, that can be placed again without debug info. */
#pragma once

#include "probe/plan/plan.h"

typedef struct saved_probe {
	char *spec; /* The request. From perf's file, its header, which may be an SDT marker's. */
	enum image_kind kind;
	char *build_id;
	char *path;	 /* Where the file was. Programs always have one. */
	char *module;	 /* Modules only. */
	char *release;	 /* Kernels and modules; NULL if unknown. */
	GPtrArray *defs; /* Empty if perf's file has lines that kp cannot read, or if none can say
			    it. */
	GPtrArray *warnings; /* What resolving said. */
	json_object *plan;   /* Only in an export: see probe/saved/portable.h. May be NULL. */
} saved_probe;

saved_probe *saved_probe_new(void);
saved_probe *saved_probe_copy(const saved_probe *saved);
void saved_probe_free(saved_probe *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(saved_probe, saved_probe_free)
/* An empty array that owns the probes put in it. */
GPtrArray *saved_probe_array_new(void);

/*
 * Fails if it holds only for this boot, or @found has no build ID. One of @plan, with definitions,
 * and @portable may be NULL.
 */
saved_probe *saved_probe_from_plan(image *found, const probe_spec *spec, const probe_plan *plan,
				   const probe_plan *portable, GError **error);
/* Whether it has definitions or a plan, and all is for its own target and holds after a reboot. */
bool saved_probe_check(const saved_probe *saved, GError **error);
/* Whether @found is the build that it was resolved for. */
bool saved_probe_check_image(const saved_probe *saved, const image *found, GError **error);
/* Moves @defs to @program, if that is the very build and has instructions there. */
bool saved_probe_place_in(const saved_probe *saved, const GPtrArray *defs, const char *program,
			  GError **error);

/* Says that the program is at @path. */
void saved_probe_move(saved_probe *saved, const char *path);

/*
 * Fails unless this machine's kernel, module or program is the very build. @name, which may be
 * NULL, says where the file is now. For a program, sets @program to the path that tracefs needs.
 */
bool saved_probe_locate(const saved_probe *saved, const struct search *search, const char *name,
			char **program, GError **error);
probe_plan *saved_probe_plan(const saved_probe *saved, const char *program, GError **error);
