/* Turns a fetch argument into the data from which the BPF programs read it. */
#pragma once

#include "bpf/watched.h"
#include "elf/kallsyms.h"

/* Where the running kernel has its symbols. Start it as all zeros; it reads them when asked. */
struct kernel_addresses {
	uint64_t text;
	kallsyms *symbols;
};

void kernel_addresses_clear(struct kernel_addresses *addresses);
/* @module is NULL for the kernel itself, where a symbol of any module will do as well. */
bool kernel_addresses_find(struct kernel_addresses *addresses, const char *module, const char *name,
			   uint64_t *address, GError **error);

/* For the argument @index of @site. Equal readings have equal bytes. */
bool reading_set(struct reading *reading, const struct watched_site *site, guint index,
		 struct kernel_addresses *addresses, GError **error);
/* For the function's return address, in a program. It is left alone where that is unknown. */
void reading_set_caller(struct reading *reading, const struct watched_site *site);
/* For a @site that has a frame register. */
void reading_set_frame(struct frame_place *frame, const struct watched_site *site);
void reading_set_rule(struct site_rule *rule, const struct watched_site *site);
