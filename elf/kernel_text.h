/* Tells from a vmlinux or a module file where that kernel would refuse a kprobe, and why. */
#pragma once

#include "elf/symbols.h"

enum kprobe_refusal {
	KPROBE_ALLOWED,
	KPROBE_NOT_TEXT,
	KPROBE_FREED_INIT, /* Only in vmlinux; see kernel_text_phase() for modules. */
	KPROBE_BLACKLISTED,
	KPROBE_NOINSTR,
	KPROBE_ENTRY_TEXT,
	KPROBE_NOTRACE,
	KPROBE_PADDING,
	/* The rest concern one instruction. */
	KPROBE_JUMP_LABEL,
	KPROBE_STATIC_CALL,
	KPROBE_BUG_SITE,
	KPROBE_INSTRUCTION,
	KPROBE_TRAP,
	KPROBE_MODULE_END,
};

enum kernel_phase {
	KERNEL_PHASE_RESIDENT,
	KERNEL_PHASE_INIT, /* Freed after loading: a probe must be defined before that. */
	KERNEL_PHASE_EXIT,
};

typedef struct kernel_text kernel_text;

/*
 * @code holds the instructions, @debug (NULL, or the same file) whatever @code lacks. Addresses
 * are those of @symbols. All three are borrowed. Reads nothing until it is asked.
 */
kernel_text *kernel_text_new(elf_file *code, elf_file *debug, const symbol_table *symbols);
void kernel_text_free(kernel_text *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel_text, kernel_text_free)

/* For a module without DWARF, whose kernel is known to lack struct module_memory. */
void kernel_text_assume_old_layout(kernel_text *text);

/* @address must start an instruction. What the files do not show counts as allowed. */
enum kprobe_refusal kernel_text_check(kernel_text *text, uint64_t address);
enum kernel_phase kernel_text_phase(kernel_text *text, uint64_t address);
/* Whether the variable at @address is the template of a per-CPU one. */
bool kernel_text_is_per_cpu(kernel_text *text, uint64_t address);

/* A jump that the code does not show: that of a jump label, or to the fixup of a fault. */
struct detour {
	uint64_t from, to;
};

/* Those (struct detour) that start from @first to @last. A program has none. */
GArray *kernel_text_detours(kernel_text *text, uint64_t first, uint64_t last);

/* Completes "cannot probe X: ...". */
const char *kprobe_refusal_reason(enum kprobe_refusal refusal);
/* A sentence with the next step. */
const char *kprobe_refusal_hint(enum kprobe_refusal refusal);
/* A word for JSON, such as "jump-label". */
const char *kprobe_refusal_name(enum kprobe_refusal refusal);
