/* The hits of one thread during a call, sorted into the activations of their functions. */
#pragma once

#include "perfdata/trace_field.h"
#include "trace/why/routine.h"

enum {
	MAX_JOURNAL_MARKS = 100000
};

/* One hit of a probe on the path. */
struct mark {
	struct routine *code;
	guint op;
	uint64_t registers[X86_REGISTERS];
	uint64_t flags;
	uint64_t ip;
	/* At an entry, the return address; at a call through memory, the callee. */
	uint64_t word;
	struct activation *owner;
};

/* One call of one routine. */
struct activation {
	struct routine *code;
	GArray *marks; /* Their places (guint) in the journal. The first is the entry. */
};

/* One hit of a probe that reads the values at a mark. */
struct reading {
	const struct op *at;
	const struct tracepoint *format;
	GBytes *raw;
};

typedef struct journal {
	GArray *marks, *readings;
	GPtrArray *activations;
	GPtrArray *open;  /* Those that have not left, outermost first. */
	GPtrArray *roots; /* Those whose result is still to come. */
	bool is_cut;	  /* Hits were lost, or there were too many. */
} journal;

journal *journal_new(void);
void journal_free(journal *log);
void journal_clear(journal *log);

/* A journal starts at the entry of a root, and takes nothing before that. */
void journal_add(journal *log, struct mark hit, bool is_root);
void journal_add_reading(journal *log, const struct op *at, const struct tracepoint *format,
			 struct bytes raw);

static inline const struct mark *journal_mark(const journal *log, guint index)
{
	return &g_array_index(log->marks, struct mark, index);
}

static inline const struct mark *activation_entry(const journal *log, const struct activation *call)
{
	return journal_mark(log, op_link(call->marks, 0));
}

/* The values that were read at the mark @index; or NULL. */
const struct reading *journal_find_reading(const journal *log, guint index);
/* Equal for two calls if they have taken the same path. */
uint64_t journal_hash(const journal *log, const struct activation *root);
