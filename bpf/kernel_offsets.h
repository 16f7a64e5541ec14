/*
 * Where the running kernel keeps the few things that no BPF helper tells. Reading its BTF takes
 * time and memory, so it is done here, for the runs that need it, and not by CO-RE for all.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "bpf/layout.h"

bool kernel_offsets_for_cgroups(struct cgroup_offsets *offsets, GError **error);

/* From a task to the address of the uprobe that it has just hit. */
struct uprobe_offsets {
	__u32 task_utask, utask_dispatch, dispatch_address;
};
bool kernel_offsets_for_uprobes(struct uprobe_offsets *offsets, GError **error);

/* From a task to the base of its %fs, on x86-64. */
bool kernel_offsets_for_thread_pointer(__u32 *offset, GError **error);

/* From a task to its mm_struct. */
bool kernel_offsets_for_memory(__u32 *offset, GError **error);

bool kernel_offsets_for_paths(struct path_offsets *offsets, GError **error);

/* From a file to its dentry, and from that to the address of its name. */
struct name_offsets {
	__u32 file_dentry, dentry_name;
};
bool kernel_offsets_for_names(struct name_offsets *offsets, GError **error);

/* Within x86's struct pcpu_hot if @is_per_cpu, or else within a task. */
bool kernel_offsets_for_preempt_count(bool is_per_cpu, __u32 *offset, GError **error);

/* The BTF ids of the functions that a program in a session calls. */
struct session_calls {
	__s32 is_return, cookie;
};
bool kernel_find_session_calls(struct session_calls *calls);
