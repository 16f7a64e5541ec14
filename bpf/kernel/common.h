/* What all of the BPF programs use. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#include "bpf/layout.h"

/* The loader sets the sizes that depend on the question. */
#define MAP(name, kind, key_bytes, value_bytes, entries)                                           \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__uint(key_size, key_bytes);                                                       \
		__uint(value_size, value_bytes);                                                   \
		__uint(max_entries, entries);                                                      \
	} name SEC(".maps")

#define INLINE static __always_inline

const volatile struct program_settings settings = { 0 };
volatile struct run_state run_state SEC(".data");

INLINE volatile struct shard *own_shard(void)
{
	return &run_state.shards[bpf_get_smp_processor_id() % SHARDS];
}

INLINE void note_loss(enum loss loss)
{
	__sync_fetch_and_add(&own_shard()->losses[loss], 1);
}

/* 0 if it cannot be read. */
INLINE __u64 kernel_word(__u64 address)
{
	__u64 word = 0;
	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* As kp's PID namespace numbers them, the process in the high half. 0 for a task of another. */
INLINE __u64 current_ids(void)
{
	if (!settings.namespace_inode)
		return bpf_get_current_pid_tgid();
	struct bpf_pidns_info ids = { 0 };
	bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.namespace_inode, &ids,
				    sizeof(ids));
	return (__u64)ids.tgid << 32 | ids.pid;
}
