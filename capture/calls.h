/* The calls that have been entered and have not returned. */
#pragma once

#include "base/reader.h"
#include "code/call_step.h"

enum {
	CALLS_MOST_NESTED = 64 /* Deeper in a thread, Linux silently places no uretprobe. */
};

struct call_key {
	uint64_t thread; /* For Go, the process. */
	uint64_t goroutine;
	const void *probe;
	uint64_t function;
	uint64_t frame;
	uint64_t runner; /* The thread that runs it now, which is no part of its identity. */
};

struct call {
	struct call_key key;
	uint64_t time;
	bool is_counted;    /* The caller's. */
	const void *site;   /* The caller's: where `arguments` were recorded, or NULL. */
	GBytes *arguments;  /* Or NULL. */
	void *data;	    /* The caller's. */
	unsigned depth;	    /* From call_table_push(): how many calls have this key, with it. */
	struct call *outer; /* One that jumped to this, and so has the same frame. */
};

void call_free(struct call *ended);

typedef struct call_table call_table;

call_table *call_table_new(void);
void call_table_free(call_table *table);

/*
 * With @sees_all_returns, an open call with the same key must have jumped to this one, and stays.
 * Without, it is taken to have returned.
 */
struct call *call_table_enter(call_table *table, const struct call_key *key, bool sees_all_returns);
/* Enters a call inside all the open ones that have @key, for keys that lack a frame. */
struct call *call_table_push(call_table *table, const struct call_key *key);
/* Takes out all the open calls that have @key, and returns the innermost; or NULL. */
struct call *call_table_take_all(call_table *table, const struct call_key *key);
/* Takes out every open call. The result has the innermost of each key, and owns them. */
GPtrArray *call_table_drain(call_table *table);
/* The innermost open call that has @key; or NULL. */
struct call *call_table_find(const call_table *table, const struct call_key *key);
/* Notes a call that needs a uretprobe, all of whose returns are seen. False if it is too deep. */
bool call_table_nest(call_table *table, const struct call_key *key);
/* The call that its runner entered last, if that is open and matches @key but for the frame. */
struct call *call_table_find_last(const call_table *table, const struct call_key *key);
/* Takes the call out; NULL if there is none. */
struct call *call_table_leave(call_table *table, const struct call_key *key);
/*
 * Applies @step to the calls of @key, whose `function` is the number of their chain. Returns
 * whether the hit counts. *@origin is kept from the first step, and given back at each step of the
 * same call.
 */
bool call_table_step(call_table *table, const struct call_key *key, enum call_step step,
		     const void **origin);
/* The runner of @key starts to move the stack between @low and @end, and then has it end at @end.
 */
void call_table_leave_stack(call_table *table, const struct call_key *key, uint64_t low,
			    uint64_t end);
void call_table_reach_stack(call_table *table, const struct call_key *key, uint64_t end);
void call_table_forget_thread(call_table *table, uint64_t thread);
void call_table_forget_all(call_table *table);
