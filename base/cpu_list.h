/* Sets of CPUs in the kernel's notation: "0-3,8". */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	CPU_LIST_MOST = 65535 /* CPU numbers are below this. */
};

/* A GArray of int, ascending and without repeats. Blanks and a final newline are allowed. */
GArray *cpu_list_parse(const char *text, GError **error);
bool cpu_list_has(const GArray *cpus, int cpu);
char *cpu_list_format(const GArray *cpus);
