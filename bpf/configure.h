/* Fits the settings and the sizes of the maps to a run, before the programs are loaded. */
#pragma once

#include "bpf/library.h"
#include "bpf/request.h"
#include "bpf/sites.h"

/* It also chooses which programs load. The cgroups of @compiled's sites are filled in. */
bool programs_configure(struct bpf_object *object, struct program_settings *settings,
			const struct program_request *request, compiled_sites *compiled,
			GError **error);

/* How many tallies the map holds. */
unsigned configure_max_tallies(const struct program_request *request);

struct program_names {
	const char *main;
	const char *before; /* It pages in what the hit will read of a program's memory; or NULL. */
};

/* The programs that run on @attached. */
struct program_names attachment_programs(const struct attachment *attached);
