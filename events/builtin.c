#include "events/builtin.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE(cache, operation, result)                                                            \
	PERF_TYPE_HW_CACHE,                                                                        \
		(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |           \
		 PERF_COUNT_HW_CACHE_RESULT_##result << 16)

const struct builtin_event builtin_events[] = {
	{ "branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cpu-cycles", "cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT) },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "dummy", NULL, SOFTWARE(DUMMY) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "duration_time", NULL, SOFTWARE(DUMMY), EVENT_TOOL_DURATION },
	{ "user_time", NULL, SOFTWARE(DUMMY), EVENT_TOOL_USER_TIME },
	{ "system_time", NULL, SOFTWARE(DUMMY), EVENT_TOOL_SYSTEM_TIME },
	{ "L1-dcache-load-misses", NULL, CACHE(L1D, READ, MISS) },
	{ "L1-dcache-loads", NULL, CACHE(L1D, READ, ACCESS) },
	{ "L1-dcache-store-misses", NULL, CACHE(L1D, WRITE, MISS) },
	{ "L1-dcache-stores", NULL, CACHE(L1D, WRITE, ACCESS) },
	{ "L1-icache-load-misses", NULL, CACHE(L1I, READ, MISS) },
	{ "L1-icache-loads", NULL, CACHE(L1I, READ, ACCESS) },
	{ "LLC-load-misses", NULL, CACHE(LL, READ, MISS) },
	{ "LLC-loads", NULL, CACHE(LL, READ, ACCESS) },
	{ "LLC-store-misses", NULL, CACHE(LL, WRITE, MISS) },
	{ "LLC-stores", NULL, CACHE(LL, WRITE, ACCESS) },
	{ "branch-load-misses", NULL, CACHE(BPU, READ, MISS) },
	{ "branch-loads", NULL, CACHE(BPU, READ, ACCESS) },
	{ "dTLB-load-misses", NULL, CACHE(DTLB, READ, MISS) },
	{ "dTLB-loads", NULL, CACHE(DTLB, READ, ACCESS) },
	{ "dTLB-store-misses", NULL, CACHE(DTLB, WRITE, MISS) },
	{ "dTLB-stores", NULL, CACHE(DTLB, WRITE, ACCESS) },
	{ "iTLB-load-misses", NULL, CACHE(ITLB, READ, MISS) },
	{ "iTLB-loads", NULL, CACHE(ITLB, READ, ACCESS) },
	{ NULL },
};

static struct event *new_known(const char *name, const struct builtin_event *known)
{
	struct event *made = event_new(name, known->type, known->config);
	made->tool = known->tool;
	if (known->tool)
		made->unit = g_strdup("ns");
	return made;
}

struct event *builtin_event_new(const char *name)
{
	for (const struct builtin_event *known = builtin_events; known->name; known++)
		if (g_str_equal(known->name, name) || !g_strcmp0(known->alias, name))
			return new_known(name, known);

	guint64 code;
	if (name[0] == 'r' && g_ascii_string_to_unsigned(name + 1, 16, 0, G_MAXUINT64, &code, NULL))
		return event_new(name, PERF_TYPE_RAW, code);
	return NULL;
}
