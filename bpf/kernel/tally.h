/* Adds a hit to the tally of its key and bucket. */
#pragma once

#include "bpf/buckets.h"
#include "bpf/kernel/hit.h"

enum {
	EXTREME_TRIES = 8
};

struct observation {
	const void *key;
	__u64 value, sum;
};

/* With intervals, kp empties one while the other is filled. */
MAP(tallies_even, HASH, sizeof(struct tally_key), sizeof(struct tally), 1);
MAP(tallies_odd, HASH, sizeof(struct tally_key), sizeof(struct tally), 1);

/* A bucket's values have one sign, so they can be compared as unsigned. */
INLINE void widen(__u64 *extreme, __u64 value, bool is_max)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < EXTREME_TRIES; i++) {
		__u64 seen = *(volatile __u64 *)extreme;
		if (is_max ? seen >= value : seen <= value)
			return;
		__sync_val_compare_and_swap(extreme, seen, value);
	}
}

INLINE void add_to_map(void *map, const struct observation *seen)
{
	struct tally *tally = bpf_map_lookup_elem(map, seen->key);
	if (!tally) {
		struct tally first = { 1, seen->sum, seen->value, seen->value, seen->value };
		if (!bpf_map_update_elem(map, seen->key, &first, BPF_NOEXIST))
			return;
		tally = bpf_map_lookup_elem(map, seen->key);
	}
	if (!tally) {
		note_loss(LOSS_MAP_FULL);
		return;
	}
	__sync_fetch_and_add(&tally->count, 1);
	if (settings.sums)
		__sync_fetch_and_add(&tally->sum, seen->sum);
	if (settings.measure == MEASURE_DURATION)
		__sync_fetch_and_add(&tally->total, seen->value);
	if (settings.measure != MEASURE_NOTHING) {
		widen(&tally->min, seen->value, false);
		widen(&tally->max, seen->value, true);
	}
}

/* Only an atomic whose result is used is a full barrier. */
INLINE void add_in_order(volatile __u64 *counter, __s64 step)
{
	__u64 before = __sync_fetch_and_add(counter, step);
	barrier_var(before);
}

/*
 * kp changes the epoch and then waits until the old one has no writers. A writer announces itself
 * and then looks at the epoch again, so one of the two sees the other.
 */
INLINE bool add_in_epoch(void *map, __u32 epoch, const struct observation *seen)
{
	volatile __u64 *writers = &own_shard()->writers[epoch];
	add_in_order(writers, 1);
	bool is_current = run_state.epoch == epoch;
	if (is_current)
		add_to_map(map, seen);
	add_in_order(writers, -1);
	return is_current;
}

/* Where the byte at @offset in a struct tally_key lies, if it is past the gap. */
INLINE char *key_at(struct hit_scratch *hit, __u32 offset)
{
	return (char *)&hit->key + (offset - settings.key_gap.size);
}

/* A text that is longer than its part of the key is cut. Another table may have a number there. */
INLINE void copy_to_key(struct hit_scratch *hit, int index)
{
	const struct slot *slot = &hit->slots[index];
	char *to =
		key_at(hit, offsetof(struct tally_key, fields) + settings.key_fields[index].offset);
	__u32 size = settings.key_fields[index].size;
	if (size == sizeof(__u64) || !slot_kind_is_text(slot->kind)) {
		*(__u64 *)to = slot->number;
		return;
	}
	__u64 length = slot->size - 1;
	if (length >= size) {
		length = size - 1;
		hit->key.states[index] = DATUM_CUT;
	}
	barrier_var(length);
	if (length < size)
		bpf_probe_read_kernel(to, length, record_at(hit, slot->offset));
	to[size - 1] = (char)length;
}

/* It is not static, so that the verifier does not multiply its paths by those of its caller. */
__noinline int make_key(struct hit_scratch *hit)
{
	if (!hit)
		return 0;
	const __u32 bytes = settings.key_bytes - settings.key_gap.size;
	for (__u32 i = 0; i < sizeof(hit->key) && i < bytes; i += sizeof(__u64))
		*(volatile __u64 *)((char *)&hit->key + i) = 0;
	for (int i = 0; i < MAX_TALLY_FIELDS && i < settings.tally_field_count; i++) {
		struct slot *slot = &hit->slots[i];
		hit->key.states[i] = slot->state;
		if (slot->state == DATUM_FAULT && slot->kind < SLOT_STACK)
			note_loss(LOSS_FAILED_READ);
		if (slot->state > DATUM_CUT)
			slot->number = 0;
		else if (i < MAX_KEY_FIELDS && i < settings.key_count)
			copy_to_key(hit, i);
	}
	return 0;
}

/* The first slots are the keys, then the value if one is measured, and last the summand. */
INLINE void add_to_tally(struct hit_scratch *hit, const struct site_settings *site)
{
	make_key(hit);
	hit->key.table = site->table;
	__u64 *bucket = (__u64 *)key_at(hit, offsetof(struct tally_key, bucket));
	struct observation seen = { .key = &hit->key };
	if (settings.sums)
		seen.sum = slot_at(hit, settings.tally_field_count - 1)->number;
	if (settings.measure == MEASURE_VALUE) {
		seen.value = slot_at(hit, settings.key_count)->number;
		*bucket = value_bucket(seen.value);
	} else if (settings.measure == MEASURE_DURATION) {
		seen.value = hit->record.time - hit->record.entry_time;
		*bucket = duration_bucket(seen.value);
	}
	/* kp need not wait for a writer whose whole work is one addition. */
	if (!settings.has_intervals && !settings.sums && settings.measure == MEASURE_NOTHING)
		add_to_map(&tallies_even, &seen);
	else if (!settings.has_intervals)
		add_in_epoch(&tallies_even, 0, &seen);
	else if (!add_in_epoch(&tallies_even, 0, &seen) && !add_in_epoch(&tallies_odd, 1, &seen))
		add_in_epoch(&tallies_even, 0, &seen);
}
