/* Finds the site that was hit, and carries out its readings. */
#pragma once

#include "bpf/kernel/common.h"

MAP(probes, ARRAY, sizeof(__u32), sizeof(struct probe_settings), 1);
MAP(sites, ARRAY, sizeof(__u32), sizeof(struct site_readings), 1);
MAP(site_places, HASH, sizeof(struct site_key), sizeof(__u32), 1);

struct hit {
	void *ctx;
	const volatile struct probe_settings *probe;
	const volatile struct site_readings *site;
	bool is_lone;
	bool may_sleep; /* It may then wait for a page of the program to be read in. */
};

/* The verifier wants a constant offset, and the compiler would compute one. */
#define REGISTER_AT(ctx, index)                                                                    \
	({                                                                                         \
		__u64 word;                                                                        \
		asm volatile("%0 = *(u64 *)(%1 + %2)" : "=r"(word) : "r"(ctx), "i"(8 * (index)));  \
		word;                                                                              \
	})
#define REGISTER_CASE(index)                                                                       \
	case index:                                                                                \
		return REGISTER_AT(hit->ctx, index);
#define REGISTER_CASES(first)                                                                      \
	REGISTER_CASE(first)                                                                       \
	REGISTER_CASE(first + 1) REGISTER_CASE(first + 2) REGISTER_CASE(first + 3)

INLINE __u64 read_register(const struct hit *hit, __u8 index)
{
	if (hit->is_lone) {
		switch (index) {
			REGISTER_CASES(0)
			REGISTER_CASES(4)
			REGISTER_CASES(8)
			REGISTER_CASES(12)
			REGISTER_CASES(16)
		}
	}
	return kernel_word((__u64)hit->ctx + index * sizeof(__u64));
}

/* The kernel's struct uprobe_dispatch_data for this hit. */
INLINE __u64 uprobe_dispatch(void)
{
	__u64 utask = kernel_word(bpf_get_current_task() + settings.offsets.task_utask);
	return kernel_word(utask + settings.offsets.utask_dispatch);
}

/* A program that serves either side passes SIDES. */
INLINE bool find_probe(struct hit *hit, enum probe_side side)
{
	hit->is_lone = side != SIDES && settings.lone[side].is_set;
	if (hit->is_lone) {
		hit->probe = &settings.lone[side].probe;
		return true;
	}
	__u32 index = bpf_get_attach_cookie(hit->ctx);
	hit->probe = bpf_map_lookup_elem(&probes, &index);
	return hit->probe;
}

INLINE bool find_site(struct hit *hit, enum probe_side side)
{
	if (hit->is_lone) {
		hit->site = &settings.lone[side].site;
		return true;
	}
	__u32 index = hit->probe->site;
	__u8 lookup = hit->probe->lookup;
	if (lookup != SITE_SAME) {
		struct site_key key = { bpf_get_attach_cookie(hit->ctx),
					REGISTER_AT(hit->ctx, REGISTER_IP) };
		if (lookup == SITE_BY_PAGE_OFFSET) {
			key.place &= PAGE_OFFSET_MASK;
		} else if (lookup == SITE_BY_FILE_OFFSET) {
			__u64 probe =
				kernel_word(uprobe_dispatch() + settings.offsets.dispatch_probe);
			key.place = kernel_word(probe + settings.offsets.probe_offset);
		}
		const __u32 *found = bpf_map_lookup_elem(&site_places, &key);
		index = found ? *found : ~0U;
	}
	hit->site = bpf_map_lookup_elem(&sites, &index);
	if (!hit->site)
		note_mishap(MISHAP_UNKNOWN_SITE);
	return hit->site;
}

/* On both processors the kernel has the upper half of the addresses. */
INLINE bool is_kernel_memory(const struct hit *hit, __u64 address)
{
	return !hit->may_sleep && !hit->probe->is_user && (__s64)address < 0;
}

INLINE bool read_memory(const struct hit *hit, __u64 *word, __u32 size, __u64 address)
{
	const void *from = (const void *)address;
	if (hit->may_sleep)
		return !bpf_copy_from_user(word, size, from);
	return !(is_kernel_memory(hit, address) ? bpf_probe_read_kernel(word, size, from)
						: bpf_probe_read_user(word, size, from));
}

INLINE void page_in(__u64 address)
{
	char byte;
	bpf_copy_from_user(&byte, 1, (const void *)address);
}

INLINE bool read_string(const struct hit *hit, char *text, __u32 size, __u64 address)
{
	const void *from = (const void *)address;
	if (is_kernel_memory(hit, address))
		return bpf_probe_read_kernel_str(text, size, from) > 0;
	if (bpf_probe_read_user_str(text, size, from) > 0)
		return true;
	if (!hit->may_sleep)
		return false;
	page_in(address);
	if (bpf_probe_read_user_str(text, size, from) > 0)
		return true;
	page_in(address + size - 1);
	return bpf_probe_read_user_str(text, size, from) > 0;
}

INLINE __u64 apply_cut(const volatile struct cut *cut, __u64 word)
{
	word <<= cut->left;
	return cut->is_signed ? (__u64)((__s64)word >> cut->right) : word >> cut->right;
}

/* Gives the number, or a string's address. */
INLINE bool carry_out(const struct hit *hit, const volatile struct reading *reading, __u64 *result)
{
	__u64 word = 0;
	if (reading->base == READING_REGISTER)
		word = read_register(hit, reading->reg);
	else if (settings.needs_entry_address && reading->base == READING_ENTRY_ADDRESS)
		word = kernel_word(uprobe_dispatch() + settings.offsets.dispatch_address);

	word += reading->offsets[0];
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < READING_LOADS_MOST && i < settings.most_loads; i++) {
		if (i >= reading->loads)
			break;
		if (!read_memory(hit, result, sizeof(*result), word))
			return false;
		word = *result + reading->offsets[i + 1];
	}
	if (reading->end == READING_LOAD) {
		*result = 0;
		if (!read_memory(hit, result, ((reading->size - 1) & 7) + 1, word))
			return false;
		word = *result;
	}
	word = apply_cut(&reading->recorded, word) * reading->scale + reading->addend;
	*result = apply_cut(&reading->computed, word);
	return true;
}
