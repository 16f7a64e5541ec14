/* Simulated CPUs write one variable, and trap at any later moment. No verdict may be false. */
#include "capture/watch/history.h"

enum {
	CPUS = 3,
	STEPS = 3000,
	SEEDS = 200,
};

struct true_write {
	struct seen_write seen;
	uint64_t old, new;
};

struct machine {
	GRand *random;
	uint64_t now, memory, sequence;
	struct true_write *trapping[CPUS];
	GPtrArray *sent;
	struct barrier passed;
	history *known;
};

static void write_value(struct machine *state, int cpu, int values)
{
	struct true_write *made = state->trapping[cpu] = g_new0(struct true_write, 1);
	made->old = state->memory;
	made->new = state->memory = (uint64_t)g_rand_int_range(state->random, 0, values);
	made->seen = (struct seen_write){ .pid = 1, .tid = cpu + 1, .cpu = cpu };
}

static void finish_trap(struct machine *state, int cpu)
{
	struct true_write *made = g_steal_pointer(&state->trapping[cpu]);
	if (!made)
		return;
	made->seen.record = (struct write_record){ .time = ++state->now,
						   .sequence = ++state->sequence,
						   .bytes = state->memory };
	g_ptr_array_add(state->sent, made);
}

/* The CPUs that have been interrupted go on while the others are. */
static void pass_barrier(struct machine *state, int values, bool is_busy)
{
	state->passed.start = ++state->now;
	for (int cpu = 0; cpu < CPUS; cpu++) {
		finish_trap(state, cpu);
		if (is_busy && g_rand_boolean(state->random))
			write_value(state, cpu, values);
	}
	state->passed.end = ++state->now;
}

static void judge(const struct machine *state)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	for (guint i = 0; i < state->sent->len; i++)
		if (!((struct seen_write *)state->sent->pdata[i])->verdict)
			g_ptr_array_add(pending, state->sent->pdata[i]);
	history_judge(state->known, pending, state->passed);
}

/* A trap is late one time in @calm, or never if that is 0. Returns how many have both values. */
static guint simulate(guint32 seed, int values, int calm, guint *total)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GPtrArray) sent = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(history) known = history_new();
	struct machine state = { .random = random, .sent = sent, .known = known };
	for (int step = 0; step < STEPS; step++) {
		int cpu = g_rand_int_range(random, 0, CPUS);
		finish_trap(&state, cpu);
		write_value(&state, cpu, values);
		if (!calm || g_rand_int_range(random, 0, calm))
			finish_trap(&state, cpu);
		if (g_rand_int_range(random, 0, 10))
			continue;
		judge(&state);
		pass_barrier(&state, values, calm && !g_rand_int_range(random, 0, calm));
	}
	pass_barrier(&state, values, false);
	state.passed = (struct barrier){ UINT64_MAX, UINT64_MAX };
	judge(&state);
	guint whole = 0;
	for (guint i = 0; i < sent->len; i++) {
		const struct true_write *one = sent->pdata[i];
		g_assert_cmpint(one->seen.verdict, !=, WRITE_PENDING);
		if (one->seen.verdict != WRITE_RACED)
			g_assert_cmpuint(one->seen.record.bytes, ==, one->new);
		if (one->seen.verdict == WRITE_KNOWN)
			g_assert_cmpuint(one->seen.old, ==, one->old);
		whole += one->seen.verdict == WRITE_KNOWN;
	}
	*total = sent->len;
	return whole;
}

static void test_races(void)
{
	static const int calms[] = { 2, 8, 50 };
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		guint total,
			whole = simulate(seed, seed % 2 ? 3 : G_MAXINT, calms[seed % 3], &total);
		if (seed % 6 == 2)
			g_assert_cmpuint(whole, >, total / 3);
	}
}

/* Nothing has told the first write's old value. */
static void test_taking_turns(void)
{
	guint total, whole = simulate(1, G_MAXINT, 0, &total);
	g_assert_cmpuint(whole, ==, total - 1);
}

static void test_a_lost_write(void)
{
	struct seen_write writes[] = {
		{ { .time = 10, .sequence = 1, .bytes = 5, .start = { .bytes = 4, .time = 1 } } },
		{ { .time = 30, .sequence = 3, .bytes = 7 } },
		{ { .time = 40, .sequence = 4, .bytes = 8 } },
	};
	g_autoptr(history) known = history_new();
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(writes); i++)
		g_ptr_array_add(pending, &writes[i]);
	history_judge(known, pending, (struct barrier){ 50, 60 });
	g_assert_true(writes[0].verdict == WRITE_KNOWN && writes[0].old == 4);
	g_assert_true(writes[1].verdict == WRITE_LACKS_OLD);
	g_assert_true(writes[2].verdict == WRITE_KNOWN && writes[2].old == 7);
}

int main(int count, char **words)
{
	g_test_init(&count, &words, NULL);
	g_test_add_func("/watch/races", test_races);
	g_test_add_func("/watch/taking-turns", test_taking_turns);
	g_test_add_func("/watch/a-lost-write", test_a_lost_write);
	return g_test_run();
}
