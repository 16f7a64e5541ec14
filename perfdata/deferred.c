#include "perfdata/deferred.h"

enum {
	COOKIE_WORDS = 2 /* PERF_CHAIN_DEFERRED, and the cookie. */
};

/* What the samples of one stay in the kernel share. It is counted by references. */
struct user_stack {
	uint64_t cookie;
	bool is_settled;
	GArray *frames; /* uint64_t; NULL unless they have come. */
	GQueue aside;	/* struct held_record: samples that have left their place to wait. */
};

struct held_record {
	GList link;
	struct user_stack *stack; /* NULL unless it is a deferred sample. */
	uint64_t tag;
	struct perf_event_header record;
};

struct deferred_queue {
	GQueue held;
	size_t bytes; /* Of `held`. */
	GQueue late;  /* Samples that had stepped aside, and are settled now. */
	/* A thread's ID to its latest stack, which can still serve samples after it has come. */
	GHashTable *stacks;
	struct held_record *popped;
	GArray *chain;
};

static void clear_stack(void *data)
{
	struct user_stack *stack = data;
	g_clear_pointer(&stack->frames, g_array_unref);
}

static void release_stack(void *stack)
{
	g_rc_box_release_full(stack, clear_stack);
}

static size_t held_size(const struct perf_event_header *record)
{
	return offsetof(struct held_record, record) + record->size;
}

static void free_held(struct held_record *held)
{
	if (held && held->stack)
		release_stack(held->stack);
	g_free(held);
}

deferred_queue *deferred_queue_new(void)
{
	deferred_queue *queue = g_new0(deferred_queue, 1);
	queue->stacks = g_hash_table_new_full(NULL, NULL, NULL, release_stack);
	queue->chain = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	return queue;
}

void deferred_queue_free(deferred_queue *queue)
{
	if (!queue)
		return;
	uint64_t tag = 0;
	while (deferred_queue_pop(queue, true, &tag))
		continue;
	g_hash_table_unref(queue->stacks);
	g_array_unref(queue->chain);
	g_free(queue);
}

bool sample_is_deferred(const struct sample *sample)
{
	return sample->callchain_length >= COOKIE_WORDS &&
	       sample->callchain[sample->callchain_length - COOKIE_WORDS] == PERF_CHAIN_DEFERRED;
}

static void settle(deferred_queue *queue, struct user_stack *stack)
{
	stack->is_settled = true;
	for (GList *link; (link = g_queue_pop_head_link(&stack->aside));)
		g_queue_push_tail_link(&queue->late, link);
}

static void forget_thread(deferred_queue *queue, int32_t tid)
{
	struct user_stack *stack = g_hash_table_lookup(queue->stacks, GINT_TO_POINTER(tid));
	if (stack)
		settle(queue, stack);
	g_hash_table_remove(queue->stacks, GINT_TO_POINTER(tid));
}

/* A new cookie shows that the thread has left the kernel: a stack that is still missing is lost. */
static struct user_stack *stack_of(deferred_queue *queue, int32_t tid, uint64_t cookie)
{
	struct user_stack *stack = g_hash_table_lookup(queue->stacks, GINT_TO_POINTER(tid));
	if (stack && stack->cookie == cookie)
		return stack;
	forget_thread(queue, tid);
	stack = g_rc_box_new0(struct user_stack);
	stack->cookie = cookie;
	g_hash_table_insert(queue->stacks, GINT_TO_POINTER(tid), stack);
	return stack;
}

static void take_frames(deferred_queue *queue, int32_t tid,
			const struct perf_record_deferred_stack *record)
{
	struct user_stack *stack = stack_of(queue, tid, record->cookie);
	if (stack->is_settled)
		return;
	stack->frames = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_array_append_vals(stack->frames, record->frames, (guint)record->count);
	settle(queue, stack);
}

void deferred_queue_push(deferred_queue *queue, const struct perf_event_attr *attr,
			 const struct perf_event_header *record, uint64_t tag)
{
	struct sample sample;
	sample_decode(attr, record, &sample);
	if (record->type == PERF_RECORD_DEFERRED_STACK) {
		take_frames(queue, sample.tid, (const void *)record);
		return;
	}
	if (record->type == PERF_RECORD_EXIT)
		forget_thread(queue, (int32_t)((const struct perf_record_task *)record)->tid);

	struct held_record *held = g_malloc(held_size(record));
	*held = (struct held_record){ .link.data = held, .tag = tag };
	memcpy((char *)held + offsetof(struct held_record, record), record, record->size);
	if (sample_is_deferred(&sample))
		held->stack = g_rc_box_acquire(
			stack_of(queue, sample.tid, sample.callchain[sample.callchain_length - 1]));
	g_queue_push_tail_link(&queue->held, &held->link);
	queue->bytes += held_size(record);
}

static struct held_record *pop_held(deferred_queue *queue, bool is_last)
{
	for (struct held_record *held; (held = g_queue_peek_head(&queue->held));) {
		bool waits = !is_last && held->stack && !held->stack->is_settled;
		if (waits && queue->bytes <= MAX_DEFERRED_BYTES)
			break;
		g_queue_pop_head_link(&queue->held);
		queue->bytes -= held_size(&held->record);
		if (!waits)
			return held;
		g_queue_push_tail_link(&held->stack->aside, &held->link);
	}
	return NULL;
}

static gboolean give_up(G_GNUC_UNUSED void *tid, void *stack, void *queue)
{
	settle(queue, stack);
	return TRUE;
}

const struct perf_event_header *deferred_queue_pop(deferred_queue *queue, bool is_last,
						   uint64_t *tag)
{
	free_held(queue->popped);
	if (is_last && g_hash_table_size(queue->stacks))
		g_hash_table_foreach_remove(queue->stacks, give_up, queue);
	const GList *late = g_queue_pop_head_link(&queue->late);
	queue->popped = late ? late->data : pop_held(queue, is_last);
	if (!queue->popped)
		return NULL;
	*tag = queue->popped->tag;
	return &queue->popped->record;
}

bool deferred_queue_complete(deferred_queue *queue, struct sample *sample)
{
	const GArray *frames = queue->popped->stack->frames;
	sample->callchain_length -= COOKIE_WORDS;
	if (!frames)
		return false;
	GArray *chain = g_array_set_size(queue->chain, 0);
	g_array_append_vals(chain, sample->callchain, (guint)sample->callchain_length);
	g_array_append_val(chain, (uint64_t){ PERF_CONTEXT_USER });
	g_array_append_vals(chain, frames->data, frames->len);
	sample->callchain = (const uint64_t *)chain->data;
	sample->callchain_length = chain->len;
	return true;
}
