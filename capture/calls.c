#include "capture/calls.h"

enum {
	MOST_JUMPS = CALLS_MOST_NESTED, /* Bounds what longjmp and exceptions leave behind. */
	HASH_FACTOR = 31,
};

struct call_table {
	GHashTable *threads;
};

struct followed_call {
	struct call_key key;
	enum call_phase phase;
	const void *origin;
};

struct thread_calls {
	GHashTable *open;     /* The innermost struct call of each key. */
	GHashTable *followed; /* struct followed_call */
	struct call_key last;
	uint64_t
		nested[CALLS_MOST_NESTED]; /* The frames that uretprobes follow, outermost first. */
	unsigned depth;
	uint64_t moving_low, moving_end; /* The stack that this thread is moving. */
};

void call_free(struct call *ended)
{
	while (ended) {
		struct call *outer = ended->outer;
		g_clear_pointer(&ended->arguments, g_bytes_unref);
		g_free(ended);
		ended = outer;
	}
}

static guint hash_key(const void *data)
{
	const struct call_key *key = data;
	return (guint)((key->frame * HASH_FACTOR + key->function) * HASH_FACTOR + key->goroutine);
}

static bool is_same_function(const struct call_key *left, const struct call_key *right)
{
	return left->goroutine == right->goroutine && left->probe == right->probe &&
	       left->function == right->function;
}

static gboolean is_same_key(const void *left, const void *right)
{
	return is_same_function(left, right) &&
	       ((const struct call_key *)left)->frame == ((const struct call_key *)right)->frame;
}

static void free_thread(void *data)
{
	struct thread_calls *thread = data;
	g_hash_table_unref(thread->open);
	g_hash_table_unref(thread->followed);
	g_free(thread);
}

call_table *call_table_new(void)
{
	call_table *table = g_new(call_table, 1);
	table->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
	return table;
}

void call_table_free(call_table *table)
{
	g_hash_table_unref(table->threads);
	g_free(table);
}

static struct thread_calls *find_thread(const call_table *table, uint64_t id)
{
	return g_hash_table_lookup(table->threads, GUINT_TO_POINTER(id));
}

static struct thread_calls *need_thread(const call_table *table, uint64_t id)
{
	struct thread_calls *thread = find_thread(table, id);
	if (thread)
		return thread;
	thread = g_new0(struct thread_calls, 1);
	thread->open =
		g_hash_table_new_full(hash_key, is_same_key, NULL, (GDestroyNotify)call_free);
	thread->followed = g_hash_table_new_full(hash_key, is_same_key, g_free, NULL);
	g_hash_table_insert(table->threads, GUINT_TO_POINTER(id), thread);
	return thread;
}

static struct call *take(const struct thread_calls *thread, const struct call_key *key)
{
	void *found = NULL;
	g_hash_table_steal_extended(thread->open, key, NULL, &found);
	return found;
}

struct call *call_table_enter(call_table *table, const struct call_key *key, bool sees_all_returns)
{
	const struct thread_calls *thread = need_thread(table, key->thread);
	struct call *entered = g_new(struct call, 1);
	*entered = (struct call){ *key, .outer = take(thread, key) };
	struct call *last = entered;
	for (int i = 1; sees_all_returns && i < MOST_JUMPS && last->outer; i++)
		last = last->outer;
	g_clear_pointer(&last->outer, call_free);
	g_hash_table_insert(thread->open, &entered->key, entered);
	need_thread(table, key->runner)->last = *key;
	return entered;
}

struct call *call_table_push(call_table *table, const struct call_key *key)
{
	const struct thread_calls *thread = need_thread(table, key->thread);
	struct call *entered = g_new(struct call, 1);
	*entered = (struct call){ *key, .outer = take(thread, key) };
	entered->depth = entered->outer ? entered->outer->depth + 1 : 1;
	g_hash_table_insert(thread->open, &entered->key, entered);
	return entered;
}

struct call *call_table_take_all(call_table *table, const struct call_key *key)
{
	const struct thread_calls *thread = find_thread(table, key->thread);
	return thread ? take(thread, key) : NULL;
}

GPtrArray *call_table_drain(call_table *table)
{
	GPtrArray *calls = g_ptr_array_new_with_free_func((GDestroyNotify)call_free);
	GHashTableIter threads, open;
	struct thread_calls *thread;
	g_hash_table_iter_init(&threads, table->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		g_hash_table_iter_init(&open, thread->open);
		for (void *one; g_hash_table_iter_next(&open, NULL, &one);)
			g_ptr_array_add(calls, one);
		g_hash_table_steal_all(thread->open);
	}
	call_table_forget_all(table);
	return calls;
}

struct call *call_table_find(const call_table *table, const struct call_key *key)
{
	const struct thread_calls *thread = find_thread(table, key->thread);
	return thread ? g_hash_table_lookup(thread->open, key) : NULL;
}

/* Stacks grow down, so the calls at @frame and below have ended in one way or another. */
static void unwind(struct thread_calls *thread, uint64_t frame)
{
	while (thread->depth && thread->nested[thread->depth - 1] <= frame)
		thread->depth--;
}

bool call_table_nest(call_table *table, const struct call_key *key)
{
	struct thread_calls *thread = need_thread(table, key->thread);
	unwind(thread, key->frame);
	if (thread->depth == CALLS_MOST_NESTED)
		return false;
	thread->nested[thread->depth++] = key->frame;
	return true;
}

struct call *call_table_find_last(const call_table *table, const struct call_key *key)
{
	const struct thread_calls *thread = find_thread(table, key->thread);
	const struct thread_calls *runner = find_thread(table, key->runner);
	return thread && runner && is_same_function(&runner->last, key)
		       ? g_hash_table_lookup(thread->open, &runner->last)
		       : NULL;
}

struct call *call_table_leave(call_table *table, const struct call_key *key)
{
	struct thread_calls *thread = find_thread(table, key->thread);
	if (!thread)
		return NULL;
	unwind(thread, key->frame);
	struct call *ended = take(thread, key);
	struct call *outer = ended ? g_steal_pointer(&ended->outer) : NULL;
	if (outer)
		g_hash_table_insert(thread->open, &outer->key, outer);
	return ended;
}

bool call_table_step(call_table *table, const struct call_key *key, enum call_step step,
		     const void **origin)
{
	GHashTable *followed = need_thread(table, key->thread)->followed;
	const struct followed_call *known = g_hash_table_lookup(followed, key);
	enum call_phase phase = known ? known->phase : PHASE_NONE;
	if (known && step != CALL_BEGIN && step != CALL_JUMP && step != CALL_ENTER)
		*origin = known->origin;
	struct followed_call next = { *key, call_step_next(step, phase), *origin };
	if (next.phase == PHASE_NONE)
		g_hash_table_remove(followed, key);
	else
		g_hash_table_add(followed, g_memdup2(&next, sizeof(next)));
	return call_step_counts(step, phase);
}

void call_table_leave_stack(call_table *table, const struct call_key *key, uint64_t low,
			    uint64_t end)
{
	struct thread_calls *runner = need_thread(table, key->runner);
	runner->moving_low = low;
	runner->moving_end = end;
}

void call_table_reach_stack(call_table *table, const struct call_key *key, uint64_t end)
{
	struct thread_calls *runner = need_thread(table, key->runner);
	GHashTable *open = need_thread(table, key->thread)->open;
	g_autoptr(GPtrArray) moved = g_ptr_array_new();
	GHashTableIter walk;
	struct call *one;
	for (g_hash_table_iter_init(&walk, open);
	     g_hash_table_iter_next(&walk, NULL, (void **)&one);) {
		if (one->key.probe != key->probe || one->key.frame < runner->moving_low ||
		    one->key.frame >= runner->moving_end)
			continue;
		g_hash_table_iter_steal(&walk);
		g_ptr_array_add(moved, one);
	}
	for (guint i = 0; i < moved->len; i++) {
		struct call *inner = moved->pdata[i];
		for (one = inner; one; one = one->outer)
			one->key.frame += end - runner->moving_end;
		g_hash_table_replace(open, &inner->key, inner);
	}
}

void call_table_forget_thread(call_table *table, uint64_t thread)
{
	g_hash_table_remove(table->threads, GUINT_TO_POINTER(thread));
}

void call_table_forget_all(call_table *table)
{
	g_hash_table_remove_all(table->threads);
}
