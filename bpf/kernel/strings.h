/* Reads the strings that a hit's slots point to, and matches them against a filter's globs. */
#pragma once

#include "bpf/kernel/paths.h"

MAP(string_tests, ARRAY, sizeof(__u32), sizeof(struct string_test), 1);
MAP(glob_elements, ARRAY, sizeof(__u32), sizeof(struct glob_element), 1);

enum {
	MAX_GLOB_STEPS = 1 << 23, /* The most that bpf_loop() takes. */
	PAGE_BYTES = 4096,
};

struct string_job {
	struct hit_scratch *hit;
	__u32 first_test;
	bool tries_again;
};

INLINE bool is_string(const struct slot *slot)
{
	return slot_kind_is_text(slot->kind);
}

/* On both processors the kernel has the upper half of the addresses. */
INLINE bool is_in_kernel(const struct slot *slot)
{
	return slot->kind >= SLOT_PATH ||
	       (!slot_kind_is_user_text(slot->kind) && (__s64)slot->number < 0);
}

/* These three return the size of the text with a NUL, or a negative number. */

INLINE long copy_to_nul(const struct slot *slot, char *text, __u64 limit)
{
	const void *from = (const void *)slot->number;
	long size = is_in_kernel(slot) ? bpf_probe_read_kernel_str(text, limit + 1, from)
				       : bpf_probe_read_user_str(text, limit + 1, from);
	/* For an empty string of a program, the helper does not count the NUL. */
	return size + !size;
}

INLINE long copy_counted(const struct slot *slot, char *text, __u64 limit)
{
	const void *from = (const void *)slot->number;
	long status = is_in_kernel(slot) ? bpf_probe_read_kernel(text, limit, from)
					 : bpf_probe_read_user(text, limit, from);
	text[limit] = '\0';
	return status && limit ? status : (long)limit + 1;
}

INLINE long copy_path(struct hit_scratch *hit, const struct slot *slot, char *text, __u64 limit)
{
	*text = '/';
	long length = read_path(hit, slot->number, slot->kind == SLOT_DENTRY, limit);
	if (length < 0)
		return length;
	__u64 kept = (__u64)length > limit ? limit : (__u64)(length + !length);
	barrier_var(kept);
	text[kept & MAX_TEXT_BYTES] = '\0';
	return (long)kept + 1;
}

static long read_string(__u32 index, struct string_job *job)
{
	struct hit_scratch *hit = job->hit;
	struct slot *slot = slot_at(hit, index);
	if (!is_string(slot) || slot->size || (slot->state != DATUM_READ && !job->tries_again))
		return 0;
	__u64 start = hit->record.size, limit = slot->offset;
	char *text = record_at(hit, start);
	if (!text)
		return 1;
	barrier_var(limit);
	limit &= MAX_TEXT_BYTES;
	long size = settings.has_paths && slot->kind >= SLOT_PATH
			    ? copy_path(hit, slot, text, limit)
		    : slot_kind_is_counted(slot->kind) ? copy_counted(slot, text, limit)
						       : copy_to_nul(slot, text, limit);
	if (size < 0) {
		slot->state = DATUM_FAULT;
		hit->record.has_user_fault |= !is_in_kernel(slot) && slot->number >= PAGE_BYTES;
		return 0;
	}
	/* What lies past the record's limit is dropped, so a late string may be cut to nothing. */
	__u64 room = settings.record_bytes - start;
	bool may_go_on = slot->offset & TEXT_MAY_GO_ON && (__u64)size > limit;
	slot->state = may_go_on || (__u64)size > room ? DATUM_CUT : DATUM_READ;
	size = (__u64)size > room ? (long)room : size;
	slot->offset = start;
	slot->size = size ? size : 1;
	hit->record.size = start + size;
	return 0;
}

/* With @tries_again, also those that could not be read before. */
INLINE void read_strings(struct hit_scratch *hit, const struct site_settings *site,
			 bool tries_again)
{
	struct string_job job = { .hit = hit, .tries_again = tries_again };
	hit->record.has_user_fault = false;
	if (settings.string_bytes)
		bpf_loop(site->slot_count, read_string, &job, 0);
}

/* A string ends at the latest in the page after its start. */
static long page_in_string(__u32 index, struct string_job *job)
{
	const struct slot *slot = slot_at(job->hit, index);
	char *text = record_at(job->hit, 0);
	__u64 limit = slot->offset;
	barrier_var(limit);
	limit &= MAX_TEXT_BYTES;
	if (!text || !slot_kind_is_user_text(slot->kind) || slot->state != DATUM_READ || !limit)
		return 0;
	const char *from = (const char *)slot->number;
	if (!bpf_copy_from_user(text, 1, from) &&
	    (slot_kind_is_counted(slot->kind) || copy_to_nul(slot, text, limit) < 0))
		bpf_copy_from_user(text, 1, from + limit - slot_kind_is_counted(slot->kind));
	return 0;
}

/* After a mismatch, the last star takes one more byte. */
static long match_glob_step(__u32 step, struct string_job *job)
{
	struct glob_cursor *cursor = &job->hit->glob;
	const struct glob_element *element = bpf_map_lookup_elem(&glob_elements, &cursor->element);
	const char *text = record_at(job->hit, cursor->at);
	if (!element || !text)
		return 1;
	__u8 byte = *text;
	if (element->kind == GLOB_STAR) {
		cursor->after_star = ++cursor->element;
		cursor->resume = cursor->at;
	} else if (cursor->at >= cursor->end) {
		cursor->matches = element->kind == GLOB_END;
		return 1;
	} else if (element->bytes[byte / 64] >> byte % 64 & 1) {
		cursor->element++;
		cursor->at++;
	} else {
		cursor->element = cursor->after_star;
		cursor->at = ++cursor->resume;
		return !cursor->after_star;
	}
	return 0;
}

static long test_string(__u32 number, struct string_job *job)
{
	struct hit_scratch *hit = job->hit;
	__u32 index = job->first_test + number;
	const struct string_test *test = bpf_map_lookup_elem(&string_tests, &index);
	if (!test)
		return 1;
	const struct slot *slot = slot_at(hit, test->slot);
	hit->glob = (struct glob_cursor){ .element = test->first_element,
					  .at = slot->offset,
					  .end = slot->offset + slot->size - 1 };
	if (slot->size)
		bpf_loop(MAX_GLOB_STEPS, match_glob_step, job, 0);
	hit->matches[number % MAX_STRING_TESTS] = hit->glob.matches;
	return 0;
}

INLINE void test_strings(struct hit_scratch *hit, const struct site_settings *site)
{
	struct string_job job = { .hit = hit, .first_test = site->first_string_test };
	if (settings.has_string_tests)
		bpf_loop(site->string_test_count, test_string, &job, 0);
}
