/*
 * For a call graph: which hits lie under a call of the root, and where.
 *
 * A tree numbers its calls as they begin. When one ends, it notes the last number given so far, so
 * the calls in between are those below it:
 *
 *     handle           order 0   last 3
 *       db_get         order 1   last 2
 *         db_read      order 2   last 2
 *       db_put         order 3   last 3
 *
 * The root thus says how many hits its tree has, and kp can tell if one was lost.
 */
#pragma once

#include "bpf/kernel/calls.h"

enum {
	IN_SOFTIRQ = 1 << 8,
	MAX_KERNEL_STACK_BYTES = 32 << 10,
	NMI_SHIFT = 4, /* From the count of hardirqs to that of NMIs. */
};

struct open_tree {
	__u64 frame, function; /* Of the root. */
	__u32 id, last;
	__u8 is_user, has_ended;
};

/* The latest of each thread or goroutine, and of each kind of interrupt on top of it. */
MAP(trees, LRU_HASH, sizeof(struct open_call_key), sizeof(struct open_tree), 1);

/* 0 in a task's own code. */
INLINE __u32 interrupt_level(const struct site_settings *site)
{
	const volatile struct preempt_count_place *place = &settings.preempt_count;
	__u64 base = place->per_cpu_offsets
			     ? kernel_word(place->per_cpu_offsets +
					   bpf_get_smp_processor_id() * sizeof(__u64))
			     : bpf_get_current_task();
	__u32 count = 0;
	bpf_probe_read_kernel(&count, sizeof(count), (const void *)(base + place->offset));
	__u32 hard = count & place->hardirq_mask, one = place->hardirq_mask & -place->hardirq_mask;
	/* x86 counts the breakpoint of a kprobe as an NMI, and that as a hardirq too. */
	if (site->may_trap && hard >= one << NMI_SHIFT)
		hard -= (one << NMI_SHIFT) + one;
	return hard >> 15 | ((count & IN_SOFTIRQ) != 0);
}

INLINE struct open_call_key tree_key(const struct hit_scratch *hit,
				     const struct site_settings *site)
{
	struct open_call_key key = call_key(hit, site, site->is_user ? 0 : interrupt_level(site));
	key.frame = 0;
	return key;
}

/*
 * Whether the hit is further down the stack than the root, or in its very frame after a tail call.
 * If it is not, the root has been left by longjmp or an exception, or the hit is on another stack.
 */
INLINE bool is_under_root(const struct open_tree *tree, const struct hit_scratch *hit,
			  const struct site_settings *site)
{
	__u64 frame = work_value(hit, WORK_FRAME);
	if (!frame || !tree->frame || site->is_user != tree->is_user)
		return !tree->has_ended;
	if (frame == tree->frame)
		return site->role == HIT_END ||
		       (!tree->has_ended && site->function != tree->function);
	/* A goroutine's frames count from the end of its stack. An inlined call shares its
	 * caller's. */
	__u64 own = frame << (64 - FRAME_COPY_SHIFT), root = tree->frame << (64 - FRAME_COPY_SHIFT);
	/* An interrupt is on a stack of its own a little before and after the kernel counts it. */
	if (!site->is_user && (root - own) >> (64 - FRAME_COPY_SHIFT) >= MAX_KERNEL_STACK_BYTES)
		return false;
	return !tree->has_ended && (own == root || (own < root) != site->has_owner);
}

INLINE struct open_tree *start_tree(const struct open_call_key *key, const struct hit_scratch *hit,
				    const struct site_settings *site)
{
	struct open_tree tree = { .frame = work_value(hit, WORK_FRAME),
				  .function = site->function,
				  .id = __sync_add_and_fetch(&run_state.trees, 1),
				  .last = ~0U,
				  .is_user = site->is_user };
	if (bpf_map_update_elem(&trees, key, &tree, BPF_ANY)) {
		note_loss(LOSS_CALLS_FULL);
		return NULL;
	}
	return bpf_map_lookup_elem(&trees, key);
}

/* The tree that the hit belongs to or starts; or NULL. */
INLINE struct open_tree *find_tree(const struct hit_scratch *hit, const struct site_settings *site)
{
	struct open_call_key key = tree_key(hit, site);
	struct open_tree *tree = bpf_map_lookup_elem(&trees, &key);
	if (tree && is_under_root(tree, hit, site))
		return tree;
	return site->is_root && site->role == HIT_BEGIN ? start_tree(&key, hit, site) : NULL;
}

/* Once the record has been started, or taken over from the call's beginning. */
INLINE bool place_in_tree(struct open_tree *tree, struct hit_record *record,
			  const struct site_settings *site)
{
	struct tree_place *place = &record->place;
	if (site->role != HIT_END) {
		*place = (struct tree_place){ .tree = tree->id, .order = ++tree->last };
	} else if (place->tree != tree->id) {
		/* Its entry was missed. It takes a number, which kp will find missing. */
		tree->last += !tree->has_ended;
		return false;
	}
	place->last = tree->last;
	tree->has_ended |= site->role == HIT_END && !place->order;
	return true;
}
