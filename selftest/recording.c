/* Checks of what goes into a recording. */
#include "selftest/recording.h"

#include <sched.h>
#include <unistd.h>

#include "base/error.h"
#include "perfdata/recording.h"
#include "selftest/suite.h"

GPtrArray *recording_list_samples(struct trial *trial, char *recorded, GError **error)
{
	if (!recorded)
		return NULL;
	g_free(recorded);
	return trial_parse_lines(
		trial_kp(trial, error, OWN_CACHE, "script", "--json", "-i", "perf.data", NULL),
		error);
}

/* On one CPU, since each has a ring that keeps its own newest samples. */
static bool check_backward(struct trial *trial, GError **error)
{
	cpu_set_t allowed, one;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	/* Stack copies of this size make the hits overflow one page of any size. */
	g_autofree char *stacks = g_strdup_printf("dwarf,%ld", sysconf(_SC_PAGESIZE) / 16);
	char *recorded = trial_kp(trial, error, RECORD_INNER, "--overwrite", "-m", "1",
				  "--call-graph", stacks, SUBJECT, "calls", NULL);
	sched_setaffinity(0, sizeof(allowed), &allowed);

	g_autoptr(GPtrArray) samples = recording_list_samples(trial, recorded, error);
	if (!samples)
		return false;
	if (!samples->len || samples->len >= SUBJECT_CALLS)
		return error_set(error, ERROR_BAD_DATA, "a ring of one page kept %u of %d samples",
				 samples->len, SUBJECT_CALLS);
	return trial_expect_series(samples, "/fields/n", SUBJECT_CALLS - samples->len, 1,
				   samples->len, error);
}

const struct suite backward_suite = {
	"The backward ring",
	(const struct check[]){ { NULL, NEED_LIVE_UPROBES, check_backward }, { 0 } },
};

static recording *record_naps(struct trial *trial, GError **error)
{
	g_autofree char *recorded = trial_kp(trial, error, OWN_CACHE, "record", "-e", "dummy",
					     "--switch-events", SUBJECT, "naps", NULL);
	g_autofree char *path = trial_path(trial, "perf.data");
	return recorded ? recording_open(path, error) : NULL;
}

static bool check_switches(struct trial *trial, GError **error)
{
	g_autoptr(recording) input = record_naps(trial, error);
	if (!input)
		return false;
	int outs = 0, ins = 0;
	for (struct recorded record; recording_next(input, &record);) {
		bool is_out = record.header->misc & PERF_RECORD_MISC_SWITCH_OUT;
		if (record.header->type == PERF_RECORD_SWITCH)
			++*(is_out ? &outs : &ins);
	}
	if (outs < SUBJECT_NAPS)
		return error_set(error, ERROR_BAD_DATA, "%d sleeps gave %d switches", SUBJECT_NAPS,
				 outs);
	return trial_expect("the number of switches back", ins, outs, error) &&
	       recording_check(input, error);
}

const struct suite switch_suite = {
	"Switch tracking",
	(const struct check[]){ { NULL, NEED_EVENTS | NEED_SUBJECT, check_switches }, { 0 } },
};

static bool expect_place(guint cpu, const char *name, int32_t recorded, GError **error)
{
	g_autofree char *path =
		g_strdup_printf("/sys/devices/system/cpu/cpu%u/topology/%s", cpu, name);
	g_autofree char *text = NULL;
	/* A CPU that is offline has none. */
	return !g_file_get_contents(path, &text, NULL, NULL) ||
	       trial_expect(path, recorded, g_ascii_strtoll(text, NULL, 10), error);
}

static bool check_topology(struct trial *trial, GError **error)
{
	g_autoptr(recording) input = record_naps(trial, error);
	if (!input)
		return false;
	const struct recording_info *info = recording_info(input);
	if (!trial_expect("the number of online CPUs", info->cpus_online,
			  sysconf(_SC_NPROCESSORS_ONLN), error) ||
	    !trial_expect("the number of CPUs with a place", info->places->len,
			  info->cpus_available, error))
		return false;
	for (guint cpu = 0; cpu < info->places->len; cpu++) {
		const struct cpu_place *place = &g_array_index(info->places, struct cpu_place, cpu);
		if (!expect_place(cpu, "core_id", place->core, error) ||
		    !expect_place(cpu, "physical_package_id", place->socket, error))
			return false;
	}
	return true;
}

const struct suite topology_suite = {
	"CPU topology",
	(const struct check[]){ { NULL, NEED_EVENTS | NEED_SUBJECT, check_topology }, { 0 } },
};

static bool expect_callers(struct trial *trial, const char *method, GError **error)
{
	g_autoptr(GPtrArray) samples =
		recording_list_samples(trial,
				       trial_kp(trial, error, RECORD_INNER, "--filter", "n == 1",
						"--call-graph", method, SUBJECT, "calls", NULL),
				       error);
	if (!samples || !trial_expect("the number of samples", samples->len, 1, error))
		return false;
	g_autoptr(GString) stack = g_string_new(NULL);
	for (int depth = 0;; depth++) {
		g_autofree char *pointer = g_strdup_printf("/stack/%d/symbol", depth);
		const char *name = trial_text(samples->pdata[0], pointer);
		if (!*name)
			break;
		g_string_append_printf(stack, "%s ", name);
	}
	/* At a function's first instruction, frame pointers do not yet lead to its caller. */
	if (g_str_has_prefix(stack->str, "inner middle outer main ") ||
	    (g_str_equal(method, "fp") && g_str_has_prefix(stack->str, "inner outer main ")))
		return true;
	return error_set(error, ERROR_BAD_DATA, "the stack is '%s', not 'inner middle outer main'",
			 g_strchomp(stack->str));
}

static bool check_frame_pointers(struct trial *trial, GError **error)
{
	return expect_callers(trial, "fp", error);
}

static bool check_dwarf_unwinding(struct trial *trial, GError **error)
{
	return expect_callers(trial, "dwarf", error);
}

const struct suite unwinding_suite = {
	"Unwinding",
	(const struct check[]){
		{ "By frame pointers", NEED_LIVE_UPROBES, check_frame_pointers },
		{ "By DWARF", NEED_LIVE_UPROBES, check_dwarf_unwinding },
		{ 0 },
	},
};
