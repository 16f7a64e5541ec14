/*
 * What a BPF filter for `kp record`, `kp trace` or `kp stat --bpf-filter` may use.
 *
 *	#include <kp/filter.h>
 *
 *	SEC("kp_filter")
 *	int writable(struct pt_regs *ctx)
 *	{
 *		return kp_arg(ctx, "file->f_mode") & 2;
 *	}
 *
 *	char LICENSE[] SEC("license") = "GPL";
 *
 * The file holds one program. It runs for each hit of each probe in the tasks, CPUs and cgroups
 * that kp was asked to watch, and the hit is kept unless it returns 0.
 *
 * Give kp the C file, or an object from: clang -target bpf -O2 -g -c
 * To use vmlinux.h, include it before this header.
 */
#pragma once

#ifndef __VMLINUX_H__
#include <linux/bpf.h>
#include <linux/ptrace.h>
#endif
#include <bpf/bpf_helpers.h>

#include "filter_layout.h"

/*
 * In each of these, @name is a string literal: an argument of the probe as it was typed
 * ("file->f_mode"), or its name ("f_mode"). kp refuses a filter that names one which no probe has.
 */

/* The number, extended to a signed 64 bits as its type says. 0 if it could not be read. */
#define kp_arg(ctx, name) kp_read_number(ctx, KP_SLOT(name, KP_WANTS_ANY))

/* Whether it could be read at this hit. */
#define kp_has(ctx, name)                                                                          \
	(kp_read_state(kp_this_hit(ctx), KP_SLOT(name, KP_WANTS_ANY)) != KP_MISSING)

/* Copies a :string argument. Returns its length, or a negative number if it cannot be read. */
#define kp_string(ctx, name, buffer, size)                                                         \
	kp_read_string(ctx, KP_SLOT(name, KP_WANTS_STRING), buffer, size)

/* The rest serves those three. */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, KP_HITS_MOST);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct kp_hit));
} kp_hits SEC(".maps");

#define KP_SLOT(name, wish)                                                                        \
	({                                                                                         \
		_Static_assert(sizeof(name "") <= KP_NAME_BYTES, "the name is too long");          \
		static const volatile struct kp_name kp_wanted                                     \
			__attribute__((section(KP_NAMES_SECTION))) = { wish, name };               \
		kp_wanted.slot;                                                                    \
	})

static __always_inline const struct kp_hit *kp_this_hit(const void *ctx)
{
	return bpf_map_lookup_elem(&kp_hits, &ctx);
}

static __always_inline enum kp_state kp_read_state(const struct kp_hit *hit, __u32 slot)
{
	return hit && slot < KP_ARGUMENTS_MOST ? hit->states[slot] : KP_MISSING;
}

static __always_inline __s64 kp_read_number(const void *ctx, __u32 slot)
{
	const struct kp_hit *hit = kp_this_hit(ctx);
	__s64 number = kp_read_state(hit, slot) == KP_MISSING ? 0 : (__s64)hit->values[slot];
	/* If the number is used as a pointer, the compiler would drop the checks that give 0. */
	__asm__ volatile("" : "+r"(number));
	return number;
}

static __always_inline long kp_read_string(const void *ctx, __u32 slot, char *buffer, __u32 size)
{
	const struct kp_hit *hit = kp_this_hit(ctx);
	enum kp_state state = kp_read_state(hit, slot);
	long copied = 0;
	if (state == KP_USER_STRING)
		copied = bpf_probe_read_user_str(buffer, size, (const void *)hit->values[slot]);
	else if (state == KP_KERNEL_STRING)
		copied = bpf_probe_read_kernel_str(buffer, size, (const void *)hit->values[slot]);
	else if (state == KP_OWN_STRING)
		copied = bpf_probe_read_kernel_str(buffer, size, hit->text);
	return copied - 1;
}
