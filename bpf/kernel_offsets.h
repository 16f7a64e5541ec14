/*
 * Where the running kernel keeps the few things that no BPF helper tells. Reading its BTF takes
 * time and memory, so it is done here, for the questions that need it, and not by CO-RE for all.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "bpf/layout.h"

/* From a task to its cgroup in the version 1 hierarchy of perf_event. */
bool kernel_offsets_for_cgroups(struct kernel_offsets *offsets, GError **error);
/* From a task to the uprobe that it has just hit. */
bool kernel_offsets_for_uprobes(struct kernel_offsets *offsets, GError **error);
/* From a task to the base of its %fs, on x86-64. */
bool kernel_offsets_for_goroutines(struct kernel_offsets *offsets, GError **error);
