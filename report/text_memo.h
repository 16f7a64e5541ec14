/*
 * Remembers pieces of text that were printed lately, by the values that they were made from. Most
 * of a line of `kp script` is the same as in some line before it, and copying that is quickest.
 *
 *	struct memo_entry *entry = memo_find(memo, &key);
 *	if (!memo_recall(entry, &key, out)) {
 *		size_t start = out->len;
 *		print(out);
 *		memo_keep(entry, &key, out, start);
 *	}
 */
#pragma once

#include <stdbool.h>

#include "base/append.h"

enum {
	MEMO_BITS = 8,
	MAX_MEMO_BYTES = 208, /* A longer text is made each time. */
};

/* All that the text depends on. */
struct memo_key {
	uint64_t a, b, c, d, e;
};

struct memo_entry {
	struct memo_key key;
	size_t size;
	char text[MAX_MEMO_BYTES];
};

/* Start with zeros. A key of all zeros must not be used. */
struct text_memo {
	struct memo_entry entries[1 << MEMO_BITS];
};

/* The only entry that can have @key. It is chosen by the first two words. */
static inline struct memo_entry *memo_find(struct text_memo *memo, const struct memo_key *key)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	return &memo->entries[(key->a * odd + key->b) * odd >> (64 - MEMO_BITS)];
}

/* Appends the text of @key, if @entry has it. */
static inline bool memo_recall(const struct memo_entry *entry, const struct memo_key *key,
			       GString *out)
{
	const struct memo_key *kept = &entry->key;
	if (kept->a != key->a || kept->b != key->b || kept->c != key->c || kept->d != key->d ||
	    kept->e != key->e)
		return false;
	append_bytes(out, entry->text, entry->size);
	return true;
}

/* Remembers that the text of @key is what @out has from @start on. */
static inline void memo_keep(struct memo_entry *entry, const struct memo_key *key,
			     const GString *out, size_t start)
{
	if (out->len - start > MAX_MEMO_BYTES)
		return;
	entry->key = *key;
	entry->size = out->len - start;
	memcpy(entry->text, out->str + start, entry->size);
}
