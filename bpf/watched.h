/* A probe event that BPF programs are to run on, with what they can read at each of its sites. */
#pragma once

#include "bpf/layout.h"
#include "events/event.h"
#include "tracefs/definition.h"

/* A number is what the fetch gives, times `scale` plus `addend`, cut to `bits` unless that is 0. */
struct argument_meaning {
	const char *expression; /* As typed; or NULL. */
	unsigned bits;
	bool is_signed;
	uint64_t scale, addend;
	bool is_hidden; /* kp added it for itself. */
};

struct watched_site {
	const probe_def *def;
	GArray *meanings; /* struct argument_meaning for each argument; or NULL. */
	/* Their sum is the canonical frame address. The register is NULL if that is unknown. */
	const char *frame_register;
	uint64_t frame_offset;
	bool is_function_entry; /* The stack has not moved yet. */
	bool opens_call;	/* It is the entry that goes with a return. */
	bool is_go;
	bool has_goroutine_in_thread; /* And not in a register. */
	bool lacks_goroutine;	      /* It is Go code, but BPF cannot find that. */
	bool lacks_caller;	      /* No 64-bit return address lies below that frame address. */
	bool is_tail_call;
	enum call_step step;
	unsigned chain; /* The same for the sites that follow the same calls, in any event. */
};

struct watched_probe {
	/* It must be kp's own, since a program's verdict holds for all who use an event. */
	const struct event *event;
	GArray *sites; /* struct watched_site. The event need not fetch their arguments. */
	enum probe_side side;
	unsigned table; /* Probes with the same one are counted together, or are a pair. */
	enum filter_role filter_role;
	bool shows_steps; /* As in struct program_settings. */
};

/* A probe without sites. watched_probes_new() makes an array that owns them. */
struct watched_probe *watched_probe_new(const struct event *event);
GPtrArray *watched_probes_new(void);

static inline const struct watched_site *watched_site(const struct watched_probe *probe,
						      guint index)
{
	return &g_array_index(probe->sites, struct watched_site, index);
}

static inline bool watched_probe_runs_filter(const struct watched_probe *probe)
{
	return probe->filter_role != FILTER_NONE && probe->filter_role != FILTER_FOLLOWS;
}

bool watched_probe_has_steps(const struct watched_probe *probe);
/* The index of the argument with this name, or else with this expression; or -1. */
int watched_site_find(const struct watched_site *site, const char *name);
bool watched_site_is_string(const struct watched_site *site, guint index);
/* The first site that has it, or NULL. */
const struct watched_site *watched_probe_find(const struct watched_probe *probe, const char *name);
/* Adds to @error the arguments that @probes have. Returns false. */
bool watched_probes_hint(const GPtrArray *probes, GError **error);
