/* Turns the leaves of a site's exprs into what a BPF program has at hand on the running kernel. */
#pragma once

#include "bpf/kernel_offsets.h"
#include "elf/kallsyms.h"
#include "probe/plan/backend.h"
#include "probe/tables/table.h"

extern const struct backend bpf_backend;

/* If @wanted has the type %pd or %pD, turns its dentry or file into the address of the name. */
bool bind_file_name(struct plan_field *wanted, failure *why);

/* What has been looked up so far. Start it as all zeros. */
struct binding {
	uint64_t text;
	kallsyms *symbols;
	GHashTable *sections; /* Where each struct elf_section of a module is loaded, or 0. */
	uint32_t inputs;      /* A bit for each enum expr_input that the bound exprs use. */
	uint64_t registers;   /* The same for the words of struct pt_regs. */
	const expr *thread_pointer, *uprobe_address;
	struct session_calls session_calls;
};

void binding_clear(struct binding *known);

/* @tree, which may be NULL, as bpf/generate.h takes it. */
bool binding_apply(struct binding *known, const struct hit_site *site, const expr *tree,
		   const expr **bound, GError **error);

/* Where @site is in the running kernel, or in its program's file. */
bool binding_find_address(struct binding *known, const struct hit_site *site, uint64_t *address,
			  GError **error);
/* The instruction pointer that BPF sees there; of a program, only the offset within a page. */
bool binding_find_ip(struct binding *known, const struct hit_site *site, uint64_t *ip,
		     GError **error);

bool binding_find_preempt_count(struct binding *known, struct preempt_count_place *place,
				GError **error);
