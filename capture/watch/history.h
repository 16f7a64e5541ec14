/*
 * Works out the old and the new value of each write, or that they cannot be known.
 *
 * A breakpoint traps after the write, and only then are the bytes read. So the old value is what
 * the write before has left. That holds unless two CPUs write at nearly the same time:
 *
 *     A writes 1    B writes 2    A's trap reads 2    B's trap reads 2
 *
 * Wherever two writes come with no read between them, two reads must later come with no write
 * between them. So a race always ends in two CPUs that read the same bytes, one after the other.
 * To be sure of having seen that end, kp uses a barrier: it interrupts each CPU, which waits for a
 * trap that is under way. If no trap ran meanwhile, the writes before the barrier are a closed
 * group, and if that shows no such end, all of its values are right. Otherwise none is trusted.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/watch_layout.h"

enum write_verdict {
	WRITE_PENDING,
	WRITE_KNOWN,
	WRITE_LACKS_OLD,
	WRITE_RACED, /* Its bytes may be those of a later write. */
};

struct seen_write {
	struct write_record record;
	int32_t pid, tid, cpu;
	enum write_verdict verdict;
	uint64_t old; /* With WRITE_KNOWN. */
};

/* Each write that was made before `start` had been sent by `end`. */
struct barrier {
	uint64_t start, end;
};

typedef struct history history;

history *history_new(void);
void history_free(history *known);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history, history_free)

/*
 * Gives a verdict to those that it can of @writes: each struct seen_write that is pending, in time
 * order, with all that were sent by the end of @passed.
 */
void history_judge(history *known, const GPtrArray *writes, struct barrier passed);
/* Some write to the variable @watch, up to @time, has gone unseen. */
void history_doubt(history *known, unsigned watch, uint64_t time);
