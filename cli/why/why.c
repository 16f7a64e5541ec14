#include <inttypes.h>

#include "base/errno_name.h"
#include "base/error.h"
#include "base/similar.h"
#include "base/text.h"
#include "cli/capture_options.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "cli/why/print.h"
#include "trace/why/decider.h"
#include "trace/why/inquiry.h"

enum key {
	KEY_NAME,
	KEY_ERROR,
	KEY_REPEAT,
	KEY_JSON,
};

static const struct option_spec options[] = {
	{ KEY_NAME, 0, "call", "FUNCTION", "The same as naming the system call or function",
	  OPTION_TAKES_WORDS | OPTION_HIDDEN },
	{ KEY_ERROR, 0, "error", "NAME", "Only failures with this error: EINVAL, or 22" },
	{ KEY_REPEAT, 0, "repeat", NULL, "Rerun the command as needed, up to 16 runs" },
	{ CAPTURE_EXEC, 'x', "exec", "PATH", "The program or library that has the function" },
	{ CAPTURE_MODULE, 'm', "module", "MODULE", "The kernel module that has the function" },
	{ CAPTURE_VMLINUX, 0, "vmlinux", "FILE", "The running kernel's debug info" },
	{ CAPTURE_ALL_CPUS, 'a', "all-cpus", NULL,
	  "Watch every CPU; the default without a command" },
	{ CAPTURE_CPU, 'C', "cpu", "LIST", "Watch these CPUs: 0,2-3" },
	{ CAPTURE_PID, 'p', "pid", "PID", "Watch these processes: 12,34" },
	{ CAPTURE_TID, 't', "tid", "TID", "Watch these threads: 12,34" },
	{ CAPTURE_CGROUP, 'G', "cgroup", "NAME", "Watch this cgroup" },
	{ CAPTURE_NO_INHERIT, 'i', "no-inherit", NULL, "Leave out new threads and children" },
	{ CAPTURE_DURATION, 'd', "duration", "TIME",
	  "Keep counting failures for this long: 5, 1.5s, 2m" },
	{ KEY_JSON, 0, "json", NULL, "Print the findings as JSON" },
	{ CAPTURE_QUIET, 'q', "quiet", NULL, "Say nothing but errors and losses" },
	{ CAPTURE_VERBOSE, 'v', "verbose", NULL, "Say what is being done" },
	{ 0 },
};

struct settings {
	struct capture_options chosen;
	struct inquiry_options asked;
	bool json;
};

static bool take_error(const char *typed, unsigned *number, GError **error)
{
	static const char *const aliases[][2] = { { "EWOULDBLOCK", "EAGAIN" },
						  { "ENOTSUP", "EOPNOTSUPP" },
						  { "EDEADLOCK", "EDEADLK" } };
	g_autofree char *upper = g_ascii_strup(typed + (*typed == '-'), -1);
	const char *name = upper;
	guint64 given = 0;
	if (g_ascii_isdigit(*name) && !option_number("--error", name, 1, MAX_ERRNO, &given, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
		name = g_str_equal(name, aliases[i][0]) ? aliases[i][1] : name;
	struct similar similar = similar_start(name);
	for (*number = 1; *number <= MAX_ERRNO; ++*number) {
		if (*number == given || !g_strcmp0(errno_name(*number), name))
			return true;
		if (errno_name(*number))
			similar_offer(&similar, errno_name(*number));
	}
	error_set(error, ERROR_USAGE, "there is no error called '%s'", typed);
	similar_hint(&similar, "", error);
	return false;
}

static bool take_option(struct settings *settings, const struct given_option *option,
			GError **error)
{
	struct inquiry_options *asked = &settings->asked;
	switch (option->key) {
	case KEY_NAME:
		if (!asked->name)
			return (asked->name = option->value);
		error_set(error, ERROR_USAGE,
			  "only one system call or function can be named, not '%s' too",
			  option->value);
		return error_hint(error, "To run a command, put -- before it.");
	case KEY_ERROR:
		return asked->error
			       ? error_set(error, ERROR_USAGE, "--error can be given only once")
			       : take_error(option->value, &asked->error, error);
	case KEY_REPEAT:
		return asked->repeats = true;
	case KEY_JSON:
		return settings->json = true;
	case CAPTURE_EXEC:
	case CAPTURE_MODULE:
		if (asked->image.name)
			return error_set(error, ERROR_USAGE,
					 "only one --exec or --module can be given");
		asked->image = (struct target_name){ option->key == CAPTURE_EXEC ? IMAGE_PROGRAM
										 : IMAGE_MODULE,
						     option->value };
		return true;
	case CAPTURE_CGROUP:
		if (settings->chosen.capture.cgroups->len || strchr(option->value, ','))
			return error_set(error, ERROR_USAGE, "-G takes one cgroup");
		G_GNUC_FALLTHROUGH;
	default:
		return capture_options_take(&settings->chosen, option, error);
	}
}

static bool take_options(struct settings *settings, const struct arguments *arguments,
			 GError **error)
{
	const struct inquiry_options *asked = &settings->asked;
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(settings,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return false;
	if (!asked->name && asked->image.name)
		return error_set(error, ERROR_USAGE, "no function is named for %s",
				 asked->image.name);
	if (!asked->name && !asked->error && !arguments->words->len &&
	    !session_target_has_tasks(&settings->chosen.capture.target)) {
		error_set(error, ERROR_USAGE, "there is no failure to explain");
		return error_hint(
			error,
			"Name a system call, a function, an error or a target: kp why --error EINVAL -- ./app");
	}
	if (asked->repeats && !arguments->words->len)
		return error_set(error, ERROR_USAGE, "--repeat needs a command to run");
	settings->chosen.capture.target.spare_stdout = settings->json;
	return capture_options_check(&settings->chosen, error);
}

static void report_losses(const struct capture *capture, const struct capture_losses *losses,
			  uint64_t lost)
{
	/* A probe on a branch also misses hits inside other probes, which are no part of any path.
	 */
	if (lost)
		losses_warn("hits came faster than kp could read them, and %" PRIu64
			    " were lost. Counts may be too low.",
			    lost);
	losses_report_doubts(capture->events);
	struct capture_losses own = *losses;
	own.skipped = 0;
	losses_report_capture(capture, &own, false);
}

static void report_nothing(const inquiry *asking)
{
	const struct inquiry_options *asked = asking->options;
	const struct root *named = asked->name ? asking->roots->pdata[0] : NULL;
	g_autofree char *relative = g_strconcat(SYSCALL_PREFIX, asked->name, "at", NULL);
	message_info("No %s%s was seen to fail%s.", named ? "call of " : "system call",
		     named ? named->name : "", asked->error ? " with that error" : "");
	if (named && named->is_syscall && symbol_table_find(named->opened->symbols, relative))
		message_info("The C library may call %sat in its place.", named->name);
}

static void report_rest(const inquiry *asking)
{
	const findings *found = asking->found;
	const struct root *named = asking->options->name ? asking->roots->pdata[0] : NULL;
	if (!found->list->len && !found->unexplained)
		report_nothing(asking);
	if (found->unexplained)
		message_info("%" PRIu64
			     " other failure%s came before the probes that explain them.",
			     found->unexplained, text_plural(found->unexplained));
	if (named && named->has_copies)
		message_warning(
			"%s is also inlined, and those calls are not seen. Name a caller for them.",
			named->name);
	if (asking->unseen_results)
		losses_warn("%" PRIu64
			    " call%s left by a tail call that kp cannot follow to a result.",
			    asking->unseen_results, text_plural(asking->unseen_results));
	if (asking->has_gaps)
		losses_warn(
			"calls came faster than kp could read them, so it may have missed failures.");
	if (asking->map->is_full)
		losses_warn(
			"kp has reached its limit of probes. Ask about fewer calls, or one error.");
	if (findings_are_open(found) || (found->unexplained && !found->list->len))
		message_info("To tell more, kp has to see the failure again.%s",
			     asking->options->model->target.command && !asking->options->repeats
				     ? " With --repeat it runs the command again."
				     : "");
}

static int ask(struct settings *settings, GError **error)
{
	g_autoptr(inquiry) asking = inquiry_new(&settings->asked, error);
	if (!asking)
		return EXIT_FAILED;
	bool is_well = inquiry_run(asking, error);
	if (!is_well && !asking->found->list->len)
		return EXIT_FAILED;
	(settings->json ? why_print_json : why_print_text)(asking);
	fflush(stdout);
	report_rest(asking);
	struct session last = { &settings->chosen.capture.target, .workload = asking->workload,
				.signal = asking->signal };
	return is_well ? ending_of_command(&last) : EXIT_FAILED;
}

static int run(const struct arguments *arguments, GError **error)
{
	struct settings settings = { .asked = { .model = &settings.chosen.capture,
						report_losses } };
	capture_options_init(&settings.chosen, CAPTURE_SAMPLES, arguments);
	int status =
		take_options(&settings, arguments, error) ? ask(&settings, error) : EXIT_FAILED;
	return ending_of_capture(&settings.chosen.capture, status, error);
}

const struct command why_command = {
	.name = "why",
	.summary = "Find the line that made a system call or a function fail",
	.description =
		"Follows the error of a failing call back to the function that made it and the test "
		"that decided, and prints that line with its values. This takes a few occurrences "
		"of the failure, as each shows where to put the next probes. kp waits for them, and "
		"runs a command again only with --repeat. Where it cannot tell, it names the candidates.",
	.usage = "[OPTIONS] [SYSCALL | FUNCTION] [--error NAME] [--repeat] -- COMMAND...\n"
		 "[OPTIONS] [SYSCALL | FUNCTION] [--error NAME] [-a | -C LIST | -p PID | -t TID]",
	.examples = "kp why setsockopt --repeat -- ./app\n"
		    "kp why --error EINVAL -p 4242\n"
		    "kp why tcp_v4_connect -d 60\n"
		    "kp why -x ./server parse_request -p 4242",
	.options = options,
	.run = run,
};
