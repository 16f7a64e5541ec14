#include "trace/why/path.h"

struct walker {
	path *taken;
	guint marks_used;
};

static const struct mark *next_mark(const struct walker *walker)
{
	const GArray *marks = walker->taken->call->marks;
	return walker->marks_used < marks->len
		       ? journal_mark(walker->taken->log, op_link(marks, walker->marks_used))
		       : NULL;
}

/* Whether a path from @number comes to the next mark with no probe or branch on the way. */
static bool leads_to_mark(const struct walker *walker, guint number)
{
	const struct routine *code = walker->taken->code;
	const struct mark *goal = next_mark(walker);
	g_autofree bool *is_seen = g_new0(bool, code->ops->len);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, number);
	for (guint i = 0; i < pending->len; i++) {
		guint at = op_link(pending, i);
		const struct op *one = routine_op(code, at);
		if (one->is_probed ? goal && goal->op == at : !goal && one->exit)
			return true;
		if (!is_seen[at] && !one->is_probed && one->kind != OP_BRANCH)
			g_array_append_vals(pending, one->next->data, one->next->len);
		is_seen[at] = true;
	}
	return false;
}

/* For a switch, or an instruction that the kernel may have made a jump. NO_NODE if none fits. */
static guint choose_way(const struct walker *walker, guint number, bool *is_guess)
{
	const GArray *ways = routine_op(walker->taken->code, number)->next;
	guint chosen = NO_NODE;
	for (guint i = 0; i < ways->len; i++) {
		guint way = op_link(ways, i);
		if (!leads_to_mark(walker, way))
			continue;
		*is_guess = chosen != NO_NODE;
		chosen = chosen == number + 1 ? chosen : way;
	}
	return chosen;
}

static void add_fork(path *taken, guint step, bool is_taken, bool is_guess)
{
	bool is_full = taken->forks.length == MAX_KEPT_FORKS;
	struct path_fork *added =
		is_full ? g_queue_pop_head(&taken->forks) : g_new(struct path_fork, 1);
	taken->has_more_forks |= is_full;
	*added = (struct path_fork){ step, is_taken, is_guess, taken->state };
	g_queue_push_tail(&taken->forks, added);
}

static void add_call(const struct walker *walker, guint step)
{
	struct path_call added = { step, walker->marks_used };
	for (size_t i = 0; i < ARGUMENT_REGISTERS; i++)
		added.arguments[i] = walker->taken->state.registers[argument_registers[i]];
	g_array_append_val(walker->taken->calls, added);
}

static void observe(path *taken, const struct mark *hit)
{
	origins_observe(&taken->state, hit->registers);
	for (unsigned i = 0; i < X86_REGISTERS; i++) {
		const struct origin *value = &taken->state.registers[i];
		struct path_call *call = value->kind == ORIGIN_RESULT && value->also == NO_STEP
						 ? path_find_call(taken, value->step)
						 : NULL;
		if (call && !call->has_result) {
			call->has_result = true;
			call->result = value->number;
		}
	}
}

static guint stop(path *taken, enum path_end end)
{
	taken->end = end;
	return NO_NODE;
}

/* Returns the next instruction, or NO_NODE at the end. */
static guint take_step(struct walker *walker, guint number)
{
	path *taken = walker->taken;
	const struct op *one = routine_op(taken->code, number);
	const struct mark *hit = one->is_probed ? next_mark(walker) : NULL;
	guint step = taken->steps->len;
	if ((one->is_probed && (!hit || hit->op != number)) || step == MAX_PATH_STEPS)
		return stop(taken, PATH_BROKEN);
	struct path_step added = { number, hit ? op_link(taken->call->marks, walker->marks_used++)
					       : NO_MARK };
	if (hit)
		observe(taken, hit);
	added.source = origins_address(&taken->state, &one->operation.from);
	g_array_append_val(taken->steps, added);

	bool is_tested = one->kind == OP_BRANCH || one->kind == OP_CHOICE;
	if (is_tested && !hit)
		return stop(taken, PATH_UNPROBED);
	bool is_taken = !is_tested || bit_test_holds(one->test, hit->flags), is_guess = false;
	guint next = one->next->len ? op_link(one->next, 0) : NO_NODE;
	if (one->kind == OP_BRANCH)
		next = op_follow(one, number, is_taken);
	else if (one->next->len > 1)
		next = choose_way(walker, number, &is_guess);
	if (is_tested || one->next->len > 1)
		add_fork(taken, step, is_taken, is_guess);

	if (one->kind == OP_CALL || (is_taken && one->exit == EXIT_TAIL_CALL))
		add_call(walker, step);
	op_apply(one, &taken->state, step, is_taken);
	if (is_taken && one->exit == EXIT_TAIL_CALL)
		origins_call(&taken->state, step, X86_AX);
	if (is_taken && one->exit)
		return stop(taken, next_mark(walker) ? PATH_BROKEN : PATH_WHOLE);
	if (next >= taken->code->ops->len)
		return stop(taken, one->next->len > 1 ? PATH_UNPROBED : PATH_BROKEN);
	return next;
}

path *path_new(const journal *log, const struct activation *call)
{
	path *taken = g_new(path, 1);
	*taken = (path){ .log = log,
			 .call = call,
			 .code = call->code,
			 .steps = g_array_new(FALSE, FALSE, sizeof(struct path_step)),
			 .calls = g_array_new(FALSE, FALSE, sizeof(struct path_call)) };
	origins_init(&taken->state, activation_entry(log, call)->registers[X86_SP]);
	struct walker walker = { taken };
	for (guint number = call->code->entry; number != NO_NODE;)
		number = take_step(&walker, number);
	return taken;
}

void path_free(path *taken)
{
	g_array_unref(taken->steps);
	g_array_unref(taken->calls);
	g_queue_clear_full(&taken->forks, g_free);
	g_free(taken);
}

static int compare_step(const void *key, const void *element)
{
	guint step = *(const guint *)key, other = ((const struct path_call *)element)->step;
	return (step > other) - (step < other);
}

struct path_call *path_find_call(const path *taken, guint step)
{
	return taken->calls->len ? bsearch(&step, taken->calls->data, taken->calls->len,
					   sizeof(struct path_call), compare_step)
				 : NULL;
}
