#include "trace/why/decider.h"

enum {
	MAX_TRIED_STEPS = 200000
};

/* What another way can come to, besides the same error. Each says more than the one before. */
enum difference {
	DIFFERS_NOT,
	DIFFERS_IN_ERROR,
	DIFFERS_BY_OLD_VALUE, /* One that was there at the fork. */
	DIFFERS_BY_NEW_VALUE,
};

struct way {
	guint op;
	struct origins state;
};

struct trial {
	const path *taken;
	const struct outcome *found;
	GQueue pending; /* struct way */
	GHashTable *seen;
	guint first_step, step;
	enum difference difference;
};

static bool is_same(const struct trial *trial, const struct origin *value)
{
	return origin_is(value, trial->found->number, trial->found->bytes);
}

static bool is_error(const struct origin *value)
{
	return value->known_bytes >= sizeof(uint32_t) && number_is_error(value->number);
}

static struct origin *value_at(struct origins *state, guint index)
{
	return index < X86_REGISTERS ? &state->registers[index]
				     : &state->slots[index - X86_REGISTERS].value;
}

/* What the probes have read belongs to the way that was taken, and would only lead back to it. */
static void forget_readings(const struct trial *trial, struct origins *state)
{
	for (guint i = 0; i < X86_REGISTERS + state->slot_count; i++) {
		struct origin *value = value_at(state, i);
		if (value->kind != ORIGIN_CONSTANT && !origin_is_on_stack(state, value))
			value->known_bytes = 0;
		if (!value->known_bytes && value->also == trial->found->origin.also &&
		    origin_equal(value, &trial->found->origin)) {
			value->number = trial->found->number;
			value->known_bytes = (uint8_t)trial->found->bytes;
		}
	}
	state->knows_flags = false;
}

/* Only errors are kept from fork to fork, so that few states differ. */
static void add_way(struct trial *trial, guint op, struct origins state)
{
	uint64_t hash = op;
	for (guint i = 0; i < X86_REGISTERS + state.slot_count; i++) {
		struct origin *value = value_at(&state, i);
		uint64_t place = i < X86_REGISTERS ? i : state.slots[i - X86_REGISTERS].address;
		uint64_t part =
			(place + 1) * UINT64_C(0x9e3779b97f4a7c15) + (uint32_t)value->number;
		if (is_same(trial, value) || is_error(value))
			hash += (part ^ part >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
		else if (!origin_is_on_stack(&state, value))
			value->known_bytes = 0;
	}
	if (op >= trial->taken->code->ops->len ||
	    !g_hash_table_add(trial->seen, g_memdup2(&hash, sizeof(hash))))
		return;
	struct way *added = g_new(struct way, 1);
	*added = (struct way){ op, state };
	g_queue_push_tail(&trial->pending, added);
}

static void judge(struct trial *trial, const struct origin *value)
{
	enum difference difference = DIFFERS_BY_NEW_VALUE;
	if (is_same(trial, value))
		difference = DIFFERS_NOT;
	else if (is_error(value))
		difference = DIFFERS_IN_ERROR;
	else if (value->step < trial->first_step && value->kind != ORIGIN_CONSTANT)
		difference = DIFFERS_BY_OLD_VALUE;
	trial->difference = MAX(trial->difference, difference);
}

static void leave(struct trial *trial, const struct op *one, const struct origins *state)
{
	if (one->exit == EXIT_RETURN)
		judge(trial, &state->registers[X86_AX]);
	else
		trial->difference = DIFFERS_BY_NEW_VALUE;
}

static void take_side(struct trial *trial, guint number, struct origins state, bool is_taken)
{
	const struct op *one = routine_op(trial->taken->code, number);
	op_apply(one, &state, trial->step, is_taken);
	if (one->kind == OP_CHOICE)
		add_way(trial, number + 1, state);
	else if (is_taken && one->exit)
		leave(trial, one, &state);
	else
		add_way(trial, op_follow(one, number, is_taken), state);
}

static bool is_handing_call(const struct trial *trial, const struct op *one)
{
	const struct op *call =
		trial->found->call == NO_STEP ? NULL : path_op(trial->taken, trial->found->call);
	return call && (one == call || (call->callee && one->callee == call->callee));
}

/* Up to the next fork. */
static void run_way(struct trial *trial, struct way *way)
{
	struct origins *state = &way->state;
	for (guint number = way->op; trial->step++ - trial->first_step < MAX_TRIED_STEPS;) {
		const struct op *one = routine_op(trial->taken->code, number);
		if (is_handing_call(trial, one)) {
			judge(trial, &state->registers[trial->found->reg]);
		} else if (one->kind == OP_BRANCH || one->kind == OP_CHOICE) {
			for (int side = 0; side < 2; side++)
				if (!state->knows_flags ||
				    bit_test_holds(one->test, state->flags) == side)
					take_side(trial, number, *state, side);
		} else if (one->exit) {
			leave(trial, one, state);
		} else if (!one->is_trap) {
			op_apply(one, state, trial->step, false);
			if (one->next->len == 1) {
				number = op_link(one->next, 0);
				continue;
			}
			for (guint i = 0; i < one->next->len; i++)
				add_way(trial, op_link(one->next, i), *state);
		}
		return;
	}
	trial->difference = DIFFERS_BY_NEW_VALUE;
}

static enum difference try_other_ways(const path *taken, const struct outcome *found,
				      const struct path_fork *split)
{
	g_autoptr(GHashTable) seen =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct trial trial = {
		taken, found, G_QUEUE_INIT, seen, taken->steps->len, taken->steps->len
	};
	struct origins state = split->before;
	forget_readings(&trial, &state);
	guint number = path_step(taken, split->step)->op;
	const struct op *one = path_op(taken, split->step);
	if (one->kind == OP_BRANCH || one->kind == OP_CHOICE)
		take_side(&trial, number, state, !split->is_taken);
	else
		for (guint i = 0; i < one->next->len; i++)
			if (op_link(one->next, i) != path_step(taken, split->step + 1)->op)
				add_way(&trial, op_link(one->next, i), state);
	while (trial.pending.length && trial.difference != DIFFERS_BY_NEW_VALUE) {
		g_autofree struct way *way = g_queue_pop_head(&trial.pending);
		run_way(&trial, way);
	}
	g_queue_clear_full(&trial.pending, g_free);
	return trial.difference;
}

/* `if (err) return err` passes an error on. */
static bool tests_the_error(const path *taken, const struct outcome *found,
			    const struct path_fork *split)
{
	const struct origin *tested = split->before.tested;
	return path_op(taken, split->step)->kind != OP_PLAIN &&
	       (origin_equal(&tested[0], &found->origin) ||
		origin_equal(&tested[1], &found->origin));
}

static bool paths_join_between(const path *taken, guint first, guint last)
{
	for (guint step = first + 1; step <= last; step++)
		if (path_op(taken, step)->previous->len > 1)
			return true;
	return false;
}

struct deciders deciders_find(const path *taken, const struct outcome *found, guint end)
{
	struct deciders result = { 0 };
	for (const GList *link = taken->forks.tail; link; link = link->prev) {
		const struct path_fork *split = link->data;
		if (split->step >= end || split->step > found->call ||
		    tests_the_error(taken, found, split))
			continue;
		/* Once the error is made, to escape a second one is not its cause. */
		bool is_made = split->step > found->origin.step;
		enum difference difference = try_other_ways(taken, found, split);
		if (difference <= (is_made ? DIFFERS_IN_ERROR : DIFFERS_NOT))
			continue;
		if (result.last) {
			result.rival = split;
			break;
		}
		result.last = split;
		/* As in `out: return copied ? copied : err`. */
		if (difference != DIFFERS_BY_OLD_VALUE || !is_made ||
		    !paths_join_between(taken, found->origin.step, split->step))
			break;
	}
	return result;
}
