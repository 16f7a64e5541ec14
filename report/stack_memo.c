#include "report/stack_memo.h"

#include "report/sort_key.h"

enum {
	ENTRIES = 1024,
	MAX_CHAIN_LENGTH = 59, /* Which makes an entry 512 bytes. */
};

struct entry {
	struct call_node *node;
	const struct recorded_event *event;
	uint64_t process; /* Its version. */
	uint64_t changes; /* Of the machine, whose kernel may have moved too. */
	size_t length;
	uint64_t chain[MAX_CHAIN_LENGTH];
};

struct stack_memo {
	struct call_node *unkept;
	struct entry entries[ENTRIES];
};

stack_memo *stack_memo_new(void)
{
	return g_new0(stack_memo, 1);
}

/* A stack that is unwound, or made of branches, depends on more than the chain. */
static bool can_keep(const struct hit *hit)
{
	const uint64_t others = PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK;
	size_t length = hit->sample.callchain_length;
	return length && length <= MAX_CHAIN_LENGTH && !(hit->event->attr.sample_type & others);
}

struct call_node **stack_memo_find(stack_memo *memo, const struct hit *hit)
{
	memo->unkept = NULL;
	if (!can_keep(hit))
		return &memo->unkept;
	const uint64_t *chain = hit->sample.callchain;
	size_t length = hit->sample.callchain_length;
	size_t size = length * sizeof(*chain);
	uint64_t process = hit->thread->leader->version;
	uint64_t changes = replay_changes(hit->source);
	struct entry *entry =
		&memo->entries[(key_hash((const packed_key *)chain, size) + process) % ENTRIES];
	if (entry->event != hit->event || entry->process != process || entry->changes != changes ||
	    entry->length != length || memcmp(entry->chain, chain, size) != 0) {
		entry->node = NULL;
		entry->event = hit->event;
		entry->process = process;
		entry->changes = changes;
		entry->length = length;
		memcpy(entry->chain, chain, size);
	}
	return &entry->node;
}
