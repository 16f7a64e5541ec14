/* What a kernel's probe parser understands. */
#pragma once

#include <stdbool.h>

struct tracefs_features {
	/*
	 * Whose register names to accept: "x86_64", "i386" or "aarch64" (also "x86-64", "arm64").
	 * With NULL or any other name, every identifier passes as a register. Not owned.
	 */
	const char *arch;
	bool hex_types;	       /* x8 to x64 */
	bool ref_counter;      /* PATH:OFF(REFCTR) */
	bool user_memory;      /* +uOFF() and ustring */
	bool append;	       /* Several probes in one event. */
	bool immediates;       /* \INT */
	bool symbol_type;      /* symbol */
	bool arrays;	       /* TYPE[N] */
	bool symstr;	       /* symstr */
	bool argument_numbers; /* $argN */
	bool entry_arguments;  /* $argN on a kernel return probe, saved at entry. */
	bool char_type;	       /* char */
	bool path_types;       /* %pd and %pD */
	bool btf_names;	       /* A parameter's name as a fetch. */
	bool current_task;     /* $current */
	bool per_cpu;	       /* this_cpu_ptr() and this_cpu_read() */
};

/* From the text of tracefs's README, for this machine's architecture. */
struct tracefs_features tracefs_features_parse(const char *readme);
/* For a kernel that cannot be asked: what every Linux from 5.4 on has. */
struct tracefs_features tracefs_features_default(const char *arch);
/* Everything, for text that someone typed for a kernel that cannot be asked. */
struct tracefs_features tracefs_features_all(const char *arch);
