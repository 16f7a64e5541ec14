/*
 * Whether a hit is in the target. A program runs for every hit of its event, whatever task, CPU or
 * cgroup the perf event was opened for, so it has to ask for itself.
 */
#pragma once

#include "bpf/kernel/calls.h"

/*
 * The tasks that are watched, by the address of their task_struct: the scheduler's tracepoints give
 * that without BTF, and it outlasts an exec. kp knows only thread ids, so it enters those, and each
 * is exchanged for the address when its thread is first seen.
 */
MAP(tasks, HASH, sizeof(__u64), sizeof(__u8), 1);

enum {
	RECENT_TASK_BITS = 8
};

/* Some of those addresses, which are found here in a tenth of the instructions. */
static volatile __u64 recent_tasks[1 << RECENT_TASK_BITS] SEC(".bss");

INLINE volatile __u64 *recent_slot(__u64 task)
{
	return &recent_tasks[task * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_TASK_BITS)];
}

INLINE void add_task(__u64 task)
{
	__u8 present = 1;
	if (bpf_map_update_elem(&tasks, &task, &present, BPF_ANY))
		note_loss(LOSS_TASKS_FULL);
}

INLINE bool adopt_current(__u64 thread)
{
	if (!bpf_map_lookup_elem(&tasks, &thread))
		return false;
	add_task(bpf_get_current_task());
	bpf_map_delete_elem(&tasks, &thread);
	return true;
}

INLINE bool task_is_watched(void)
{
	if (settings.follow == FOLLOW_ALL)
		return true;
	__u64 task = bpf_get_current_task();
	volatile __u64 *recent = recent_slot(task);
	if (*recent == task)
		return true;
	__u64 key = task;
	if (!bpf_map_lookup_elem(&tasks, &key))
		return settings.follow == FOLLOW_TASKS && adopt_current((__u32)current_ids());
	*recent = task;
	return true;
}

INLINE bool is_in_cgroup_v1(__u64 id)
{
	__u64 set = kernel_word(bpf_get_current_task() + settings.offsets.task_cgroups);
	__u64 css = kernel_word(set + settings.offsets.set_perf_css);
	for (int level = 0; css && level < MAX_CGROUP_DEPTH; level++) {
		__u64 cgroup = kernel_word(css + settings.offsets.css_cgroup);
		__u64 node = kernel_word(cgroup + settings.offsets.cgroup_node);
		if (kernel_word(node + settings.offsets.node_id) == id)
			return true;
		css = kernel_word(css + settings.offsets.css_parent);
	}
	return false;
}

/* Or in one below it, as with perf. */
INLINE bool is_in_cgroup(__u64 id)
{
	if (settings.cgroups_are_v1)
		return is_in_cgroup_v1(id);
	for (int level = 0; level < MAX_CGROUP_DEPTH; level++) {
		__u64 ancestor = bpf_get_current_ancestor_cgroup_id(level);
		if (!ancestor || ancestor == id)
			return ancestor;
	}
	return false;
}

INLINE bool place_is_watched(const struct site_settings *site)
{
	if (settings.chooses_cpus) {
		__u32 cpu = bpf_get_smp_processor_id() % CPU_BITS;
		if (!(settings.cpus[cpu / 64] >> cpu % 64 & 1))
			return false;
	}
	return !settings.chooses_cgroups || !site->cgroup || is_in_cgroup(site->cgroup);
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	if (task_is_watched())
		add_task(ctx->args[1]);
	return 0;
}

SEC("raw_tp/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 task = ctx->args[0];
	if (!bpf_map_delete_elem(&tasks, &task))
		*recent_slot(task) = 0;
	return 0;
}

/* An exec renames its task just after it has enabled the perf events that wait for it. */
SEC("raw_tp/task_rename")
int on_rename(void *ctx)
{
	adopt_current((__u32)current_ids());
	return 0;
}

/* These two see to it that no id is left for another thread to take. */
SEC("raw_tp/sched_process_exit")
int on_exit(void *ctx)
{
	adopt_current((__u32)current_ids());
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *ctx)
{
	if (settings.follow == FOLLOW_TASKS && !settings.namespace_inode)
		adopt_current((__u32)ctx->args[1]);
	note_exec();
	return 0;
}
