/* Checks of BPF, and of the user's code that kp compiles and runs. */
#include "base/error.h"
#include "bpf/compiler.h"
#include "selftest/recording.h"
#include "selftest/suite.h"

#define FILTER(body)                                                                               \
	"#include <kp/filter.h>\n"                                                                 \
	"__u64 calls;\n"                                                                           \
	"SEC(\"kp_filter\") int keep(struct pt_regs *ctx) { return " body "; }\n"
#define HOOK(start, end)                                                                           \
	"#include <kp/hook.h>\n#include <signal.h>\n#include <unistd.h>\n"                         \
	"void record_start(const struct kp_hook *kp) { " start " }\n"                              \
	"void record_end(const struct kp_hook *kp) { " end " }\n"

enum {
	NEED_FILTERS = NEED_LIVE_UPROBES | NEED_BPF | NEED_CLANG
};

static bool check_clang(struct trial *trial, GError **error)
{
	g_autofree char *path = trial_path(trial, "filter.c");
	g_autoptr(GBytes) object =
		trial_write(trial, "filter.c", FILTER("kp_arg(ctx, \"n\")"), error)
			? compiler_get_object(path, COMPILE_FILTER, NULL, error)
			: NULL;
	return object;
}

static GPtrArray *record_filtered(struct trial *trial, const char *source, GError **error)
{
	if (!trial_write(trial, "filter.c", source, error))
		return NULL;
	return recording_list_samples(trial,
				      trial_kp(trial, error, OWN_CACHE, "record", "--exec", SUBJECT,
					       "--probe", "inner n item->square", "--bpf-filter",
					       "filter.c", SUBJECT, "calls", NULL),
				      error);
}

static bool check_every_other(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) samples = record_filtered(trial, FILTER("calls++ % 2 == 0"), error);
	return trial_expect_series(samples, "/fields/n", 0, 2, (SUBJECT_CALLS + 1) / 2, error);
}

static bool check_filter_arguments(struct trial *trial, GError **error)
{
	enum {
		ROOT = 100
	};
	g_autoptr(GPtrArray) samples =
		record_filtered(trial, FILTER("kp_arg(ctx, \"item->square\") >= 100 * 100"), error);
	return trial_expect_series(samples, "/fields/n", ROOT, 1, SUBJECT_CALLS - ROOT, error);
}

static bool check_aggregation(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) lines = trial_parse_lines(
		trial_kp(trial, error, OWN_CACHE, "stat", "--json", "--exec", SUBJECT, "--latency",
			 "inner n", "--sum", "n", SUBJECT, "calls", NULL),
		error);
	return trial_expect_series(lines, "/groups/0/count", SUBJECT_CALLS, 0, 1, error) &&
	       trial_expect("the sum of n", trial_number(lines->pdata[0], "/groups/0/sum"),
			    SUBJECT_CALLS * (SUBJECT_CALLS - 1) / 2, error);
}

const struct suite bpf_suite = {
	"BPF",
	(const struct check[]){
		{ "Aggregation in the kernel", NEED_LIVE_UPROBES | NEED_BPF, check_aggregation },
		{ "clang compiles a filter", NEED_CLANG, check_clang },
		{ "A filter keeps every other call", NEED_FILTERS, check_every_other },
		{ "A filter reads arguments", NEED_FILTERS, check_filter_arguments },
		{ 0 },
	},
};

static bool survive(struct trial *trial, const char *source, const char *warning, GError **error)
{
	char *recorded = trial_write(trial, "hook.c", source, error)
				 ? trial_kp(trial, error, RECORD_INNER, "--hook", "hook.c",
					    "--hook-timeout", "1000", SUBJECT, "calls", NULL)
				 : NULL;
	bool was_told = recorded && strstr(trial->said, warning);
	g_autoptr(GPtrArray) samples = recording_list_samples(trial, recorded, error);
	return trial_expect_series(samples, "/fields/n", 0, 1, SUBJECT_CALLS, error) &&
	       (was_told ||
		error_set(error, ERROR_BAD_DATA, "kp did not say that the hook %s", warning));
}

static bool check_crash(struct trial *trial, GError **error)
{
	/* Not a fault, which could leave a core file or a line in the kernel's log. */
	return survive(trial, HOOK("raise(SIGKILL);", ""), "crashed", error);
}

static bool check_hang(struct trial *trial, GError **error)
{
	return survive(trial, HOOK("", "for (;;) pause();"), "did not return", error);
}

const struct suite hook_suite = {
	"Hook recovery",
	(const struct check[]){
		{ "A hook that crashes", NEED_LIVE_UPROBES | NEED_CC, check_crash },
		{ "A hook that hangs", NEED_LIVE_UPROBES | NEED_CC, check_hang },
		{ 0 },
	},
};
