/*
 * Each sample only finds its row and its stack. Callers get their part at the end, once for each
 * different stack.
 */
#include "report/profile.h"

#include "base/append.h"

#define ODD UINT64_C(0x9e3779b97f4a7c15)

enum {
	BLOCK_BYTES = 8000 /* Small, to fill the holes that the queue of records leaves. */
};

static guint hash_share(const void *key)
{
	const struct share *share = key;
	return (guint)(((uintptr_t)share->row * ODD + (uintptr_t)share->stack) * ODD >> 32);
}

static gboolean is_same_share(const void *left, const void *right)
{
	const struct share *a = left;
	const struct share *b = right;
	return a->row == b->row && a->stack == b->stack;
}

static void free_event_profile(void *data)
{
	struct event_profile *part = data;
	row_index_clear(&part->by_key);
	g_clear_pointer(&part->by_stack, g_hash_table_unref);
	g_ptr_array_unref(part->shares);
	g_ptr_array_unref(part->rows);
	g_ptr_array_unref(part->blocks);
	row_run_free(part->lightest);
	row_spill_free(part->spill);
	key_layout_free(part->layout);
	g_free(part);
}

static bool uses_stacks(const profile *result, const struct recorded_event *event)
{
	return (result->options->children || result->options->keep_stacks) &&
	       event_has_stacks(event);
}

static void add_new_events(profile *result, const GPtrArray *events)
{
	while (result->events->len < events->len) {
		struct event_profile *part = g_new0(struct event_profile, 1);
		part->event = events->pdata[result->events->len];
		part->layout = key_layout_new(&result->options->order, part->event);
		part->rows = g_ptr_array_new();
		part->shares = g_ptr_array_new();
		part->by_key = row_index_start(0);
		part->by_stack = g_hash_table_new(hash_share, is_same_share);
		part->blocks = g_ptr_array_new_with_free_func(g_free);
		if (part->layout->kinds == 1U << SORT_TRACE && !uses_stacks(result, part->event))
			part->spill = row_spill_new();
		g_ptr_array_add(result->events, part);
	}
}

/* There can be millions of rows and shares, which all go at once. @size is whole words. */
static void *keep(struct event_profile *part, const void *data, size_t size)
{
	if (!part->block_next || size > part->block_left) {
		part->block_left = MAX(size, BLOCK_BYTES);
		part->block_next = g_malloc(part->block_left);
		g_ptr_array_add(part->blocks, part->block_next);
	}
	part->block_left -= size;
	part->block_next += size;
	return memcpy(part->block_next - size, data, size);
}

static struct row *find_row(profile *result, struct event_profile *part)
{
	struct row *wanted = (struct row *)result->wanted->str;
	wanted->size = (uint32_t)(result->wanted->len - sizeof(struct row));
	guint hash = key_hash(row_key(wanted), wanted->size);
	struct row **slot = row_index_claim(&part->by_key, wanted, hash);
	if (!*slot) {
		*slot = keep(part, wanted, result->wanted->len);
		g_ptr_array_add(part->rows, *slot);
		part->is_full = part->spill && row_spill_note(part->spill, hash);
	}
	return *slot;
}

static struct share *add_share(struct event_profile *part, struct share share)
{
	share.next = share.row->shares;
	share.row->shares = keep(part, &share, sizeof(share));
	g_ptr_array_add(part->shares, share.row->shares);
	return share.row->shares;
}

static struct call_node *find_stack(profile *result, const struct event_profile *part,
				    struct hit *hit)
{
	struct call_node **known = stack_memo_find(result->recent_stacks, hit);
	if (*known)
		return *known;
	const struct stack *stack = hit_stack(hit);
	bool lines = result->options->by_line || key_layout_has(part->layout, SORT_SRCLINE);
	struct call_node *node = &result->stacks->root;
	for (const struct frame *frame = stack->frames + stack->depth; frame-- > stack->frames;)
		node = call_tree_child(result->stacks, node, frame_function(frame),
				       lines ? frame_line_or_place(frame) : NULL);
	return *known = node;
}

static struct share *find_share(profile *result, struct event_profile *part, struct row *row,
				struct hit *hit)
{
	struct call_node *node = find_stack(result, part, hit);
	/* Many rows have one stack, so a row's newest share is not in the table. */
	struct share wanted = { row, node };
	if (row->shares && row->shares->stack == node)
		return row->shares;
	struct share *share = row->shares ? g_hash_table_lookup(part->by_stack, &wanted) : NULL;
	if (share)
		return share;
	if (row->shares)
		g_hash_table_add(part->by_stack, row->shares);
	return add_share(part, wanted);
}

static bool lacks_parent(const key_layout *layout, const struct row *row)
{
	for (unsigned i = 0; i < layout->count; i++)
		if (layout->columns[i].kind == SORT_PARENT)
			return !key_function(&layout->columns[i], row_key(row));
	return false;
}

static void spill_rows(struct event_profile *part)
{
	row_spill_add(part->spill, part->rows);
	part->is_full = false;
	row_index_clear(&part->by_key);
	part->by_key = row_index_start(SPILL_TABLE_ROWS);
	g_ptr_array_set_size(part->rows, 0);
	g_ptr_array_set_size(part->blocks, 0);
	part->block_next = NULL;
}

/* Most spilled rows have a single hit. They come out in their final order, and stay compact. */
static void merge_spilled_rows(struct event_profile *part)
{
	spill_rows(part);
	uint64_t least = row_spill_least_period(part->spill);
	part->lightest = row_run_new();
	for (const struct row *row; (row = row_spill_next(part->spill));)
		if (row->total == least)
			row_run_append(part->lightest, row);
		else
			g_ptr_array_add(part->rows, keep(part, row, sizeof(*row) + row->size));
}

static void add_sample(profile *result, struct hit *hit)
{
	const struct profile_options *options = result->options;
	struct event_profile *part = result->events->pdata[hit->event->index];
	struct weight weight = { hit->sample.period, 1 };
	weight_add(&part->all, weight);
	if (hit->kind == HIT_LEFT_OUT || (options->need_symbol && !hit_frame(hit)->function))
		return;
	result->wanted->len = sizeof(struct row);
	key_append(part->layout, hit, result->wanted);
	if (options->need_parent && lacks_parent(part->layout, (struct row *)result->wanted->str))
		return;
	struct row *row = find_row(result, part);
	weight_add(&row->self, weight);
	row->total += weight.period;
	if (part->is_full)
		spill_rows(part);
	else if (uses_stacks(result, hit->event))
		weight_add(&find_share(result, part, row, hit)->weight, weight);
}

/* A row counts a sample once, however often it is on the stack. */
static void credit_callers(profile *result, struct event_profile *part, const struct share *own)
{
	const struct call_node *frames[STACK_DEPTH_MOST];
	g_autoptr(GPtrArray) credited = g_ptr_array_new();
	bool caller_first = result->options->caller_first;
	unsigned depth = 0;
	for (const struct call_node *node = own->stack; node->parent; node = node->parent)
		frames[depth++] = node;
	g_ptr_array_add(credited, own->row);
	result->wanted->len = sizeof(struct row);
	append_bytes(result->wanted, own->row->key, own->row->size);
	for (unsigned i = 0; i < depth; i++) {
		const struct call_node *frame = frames[caller_first ? depth - 1 - i : i];
		key_move(part->layout, (packed_key *)((struct row *)result->wanted->str)->key,
			 frame->function, frame->label);
		struct row *row = find_row(result, part);
		if (g_ptr_array_find(credited, row, NULL))
			continue;
		g_ptr_array_add(credited, row);
		row->total += own->weight.period;
		row->depth = MAX(row->depth, depth - i);
		if (result->options->keep_stacks)
			add_share(part, (struct share){ row, own->stack, frame, own->weight });
	}
}

struct ordering {
	const key_layout *layout;
	bool caller_first;
};

/* Of rows that weigh the same, a caller stands above its callee. */
static int compare_rows(const void *left, const void *right, void *data)
{
	const struct row *a = *(struct row *const *)left;
	const struct row *b = *(struct row *const *)right;
	const struct ordering *ordering = data;
	if (a->total != b->total)
		return a->total > b->total ? -1 : 1;
	if (a->depth != b->depth)
		return (a->depth > b->depth) == ordering->caller_first ? -1 : 1;
	if (a->self.period != b->self.period)
		return a->self.period > b->self.period ? -1 : 1;
	if (!ordering->layout->fixed_size)
		return memcmp(a->key, b->key, MIN(a->size, b->size));
	return key_compare(ordering->layout, row_key(a), row_key(b));
}

static void finish(profile *result, struct event_profile *part)
{
	const unsigned of_frames = 1 << SORT_DSO | 1 << SORT_SYMBOL | 1 << SORT_SRCLINE;
	g_clear_pointer(&part->by_stack, g_hash_table_unref);
	guint count = result->options->children ? part->shares->len : 0;
	for (guint i = 0; i < count; i++) {
		const struct share *share = part->shares->pdata[i];
		share->row->depth = MAX(share->row->depth, share->stack->depth);
		if (part->layout->kinds & of_frames)
			credit_callers(result, part, share);
	}
	if (part->spill && !row_spill_is_empty(part->spill))
		merge_spilled_rows(part);
	row_index_clear(&part->by_key);
	g_ptr_array_sort_with_data(
		part->rows, compare_rows,
		&(struct ordering){ part->layout, result->options->caller_first });
}

profile *profile_collect(replay *source, const struct profile_options *options)
{
	profile *result = g_new(profile, 1);
	*result = (profile){ options, g_ptr_array_new_with_free_func(free_event_profile),
			     call_tree_new(), g_string_new(NULL), stack_memo_new() };
	append_repeated(result->wanted, '\0', sizeof(struct row));
	const GPtrArray *events = replay_events(source);
	add_new_events(result, events);
	for (struct hit *hit; (hit = replay_next(source));) {
		add_new_events(result, events);
		if (hit->kind == HIT_SAMPLE || hit->kind == HIT_LEFT_OUT)
			add_sample(result, hit);
	}
	for (guint i = 0; i < result->events->len; i++)
		finish(result, result->events->pdata[i]);
	return result;
}

void profile_free(profile *result)
{
	if (!result)
		return;
	g_ptr_array_unref(result->events);
	call_tree_free(result->stacks);
	g_free(result->recent_stacks);
	g_string_free(result->wanted, true);
	g_free(result);
}

row_cursor row_cursor_start(const struct event_profile *part, double least_percent)
{
	return (row_cursor){ part, least_percent,
			     .lightest = part->lightest ? row_reader_new(part->lightest) : NULL };
}

const struct row *row_cursor_next(row_cursor *cursor)
{
	const struct event_profile *part = cursor->part;
	const struct row *row = NULL;
	if (cursor->index < part->rows->len)
		row = part->rows->pdata[cursor->index++];
	else if (cursor->lightest)
		row = row_reader_next(cursor->lightest);
	if (row && cursor->least_percent > 0 &&
	    percent_of(row->total, part->all.period) < cursor->least_percent)
		return NULL;
	return row;
}

void row_cursor_clear(row_cursor *cursor)
{
	g_clear_pointer(&cursor->lightest, row_reader_free);
}

call_tree *profile_call_graph(const profile *result, const struct row *row)
{
	const struct call_node *frames[STACK_DEPTH_MOST];
	bool caller_first = result->options->caller_first;
	call_tree *graph = call_tree_new();
	for (const struct share *share = row->shares; share; share = share->next) {
		/* A caller's graph starts at its own frame. */
		const struct call_node *through = share->through;
		const struct call_node *node = through && !caller_first ? through : share->stack;
		unsigned above = through && caller_first ? through->depth - 1 : 0;
		unsigned count = 0;
		for (; node->depth > above; node = node->parent)
			frames[count++] = node;
		struct call_node *end = &graph->root;
		for (unsigned i = 0; i < count; i++) {
			node = frames[caller_first ? count - 1 - i : i];
			end = call_tree_child(graph, end, node->function,
					      result->options->by_line ? node->label : NULL);
		}
		weight_add(&end->own, share->weight);
	}
	call_tree_sum(graph);
	return graph;
}
