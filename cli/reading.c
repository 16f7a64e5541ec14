#include "cli/reading.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/surroundings.h"
#include "cli/terminal.h"
#include "report/header.h"

static volatile sig_atomic_t interrupted;
static volatile sig_atomic_t interrupted_too;

struct reading reading_defaults(void)
{
	return (struct reading){ .options = { .symbols.warn = message_warning,
					      .stacks.depth_most = STACK_DEPTH_MOST } };
}

void reading_clear(struct reading *state)
{
	replay_free(state->source);
	selection_clear(&state->options.selection);
}

static bool take_selection(struct selection *selection, const struct given_option *option,
			   GError **error)
{
	switch (option->key) {
	case READING_CPU:
		g_clear_pointer(&selection->cpus, g_array_unref);
		return (selection->cpus = cpu_list_parse(option->value, error));
	case READING_COMMS:
		return selection_add_names(&selection->comms, "--comms", option->value, error);
	case READING_DSOS:
		return selection_add_names(&selection->dsos, "--dsos", option->value, error);
	case READING_SYMBOLS:
		return selection_add_names(&selection->symbols, "--symbols", option->value, error);
	case READING_PID:
		return selection_add_ids(&selection->pids, "--pid", option->value, error);
	case READING_TID:
		return selection_add_ids(&selection->tids, "--tid", option->value, error);
	case READING_FILTER:
		return selection_add_filter(selection, option->value, error);
	default:
		selection->time = option->value;
		return true;
	}
}

bool reading_take(struct reading *state, const struct given_option *option, GError **error)
{
	struct symbol_options *symbols = &state->options.symbols;
	struct stack_options *stacks = &state->options.stacks;
	guint64 depth = 0;
	switch (option->key) {
	case READING_INPUT:
		state->input = option->value;
		return true;
	case READING_VMLINUX:
		symbols->search.vmlinux = option->value;
		return true;
	case READING_KALLSYMS:
		symbols->kallsyms = option->value;
		return true;
	case READING_SYMFS:
		symbols->search.symfs = option->value;
		return g_file_test(option->value, G_FILE_TEST_IS_DIR) ||
		       error_set(error, ERROR_NOT_FOUND, "--symfs %s is not a folder",
				 option->value);
	case READING_DEMANGLE:
	case READING_NO_DEMANGLE:
		symbols->keep_mangled = option->key == READING_NO_DEMANGLE;
		return true;
	case READING_FULL_PATHS:
		symbols->full_paths = true;
		return true;
	case READING_MAX_STACK:
		if (!option_number("--max-stack", option->value, 1, STACK_DEPTH_MOST, &depth,
				   error))
			return false;
		stacks->depth_most = (unsigned)depth;
		return true;
	case READING_INLINE:
		if (stacks->inlined == INLINED_IN_NONE)
			stacks->inlined = INLINED_IN_UNWOUND;
		return true;
	case READING_NO_INLINE:
	case READING_WITH_INLINED:
		stacks->inlined =
			option->key == READING_NO_INLINE ? INLINED_IN_NONE : INLINED_IN_ALL;
		return true;
	case READING_FORCE:
		return true;
	case READING_HEADER:
	case READING_HEADER_ONLY:
	case READING_TOPOLOGY:
		state->header = true;
		state->header_only |= option->key == READING_HEADER_ONLY;
		state->topology |= option->key == READING_TOPOLOGY;
		return true;
	case READING_QUIET:
	case READING_VERBOSE:
		log_verbosity = option->key == READING_QUIET ? -1 : MAX(log_verbosity, 0) + 1;
		return true;
	default:
		return take_selection(&state->options.selection, option, error);
	}
}

bool reading_parse_percent(const char *text, double *percent, GError **error)
{
	char *end = NULL;
	*percent = g_ascii_strtod(text, &end);
	return (end != text && (!*end || g_str_equal(end, "%")) && *percent >= 0 &&
		*percent <= 100) ||
	       error_set(error, ERROR_USAGE, "--percent-limit takes 0 to 100, not '%s'", text);
}

bool reading_forbid_header(const struct reading *state, const char *format, GError **error)
{
	return !state->header ||
	       error_set(error, ERROR_USAGE, "the header is text, and cannot go with %s", format);
}

void reading_warn_of_unused(const struct reading *state, const struct arguments *arguments,
			    const struct option_spec *specs)
{
	for (guint i = 0; state->header_only && i < arguments->options->len; i++) {
		int key = g_array_index(arguments->options, struct given_option, i).key;
		const struct option_spec *spec = option_find(specs, key);
		if (key == READING_INPUT || key >= READING_FORCE || spec->flags & OPTION_HIDDEN ||
		    !g_strcmp0(spec->name, "stdio"))
			continue;
		g_autofree char *forms = option_forms(spec);
		message_warning("%s has no effect with --header-only.", g_strstrip(forms));
	}
}

static void note_interrupt(int number, siginfo_t *origin, void *context)
{
	(void)context;
	interrupted = true;
	/* One from the terminal has reached the whole process group already. */
	if (interrupted_too && origin->si_code <= 0)
		kill(interrupted_too, number);
}

void reading_catch_interrupt(struct reading *state, pid_t child)
{
	struct sigaction action = { .sa_sigaction = note_interrupt,
				    .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_RESTART };
	if (child)
		interrupted_too = child;
	state->options.interrupted = &interrupted;
	sigaction(SIGINT, &action, NULL);
	if (child)
		sigaction(SIGTERM, &action, NULL);
}

/* As in perf, a pipe on standard input is the default, unless its writer has left it empty. */
static const char *default_input(void)
{
	struct stat status;
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	bool is_lived = !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode) &&
			poll(&input, 1, -1) > 0 && input.revents & POLLIN;
	return is_lived ? "-" : "perf.data";
}

bool reading_open(struct reading *state, int fd, GError **error)
{
	signal(SIGPIPE, SIG_DFL);
	surroundings_check();
	recording *input =
		fd >= 0 ? recording_open_descriptor(fd, "the recorder's output", error)
			: recording_open(state->input ? state->input : default_input(), error);
	if (input && !state->header_only &&
	    recording_info(input)->features >> PERF_FEATURE_STAT & 1) {
		error_set(error, ERROR_UNSUPPORTED, "%s holds counts, not samples",
			  recording_name(input));
		recording_free(input);
		return error_hint(error, "Read it with: kp stat report");
	}
	if (input && recording_layout(input)->is_live)
		reading_catch_interrupt(state, 0);
	state->source = input ? replay_new(input, &state->options, error) : NULL;
	return state->source;
}

void reading_start_output(const struct reading *state, bool paged)
{
	const recording *input = replay_recording(state->source);
	if (paged && !recording_layout(input)->is_live)
		terminal_page();
	if (!state->header)
		return;
	g_autoptr(GString) header = g_string_new(NULL);
	header_print(input, state->topology, header);
	fputs(header->str, stdout);
}

static void warn_of_skips(uint64_t count, const char *reason)
{
	if (count)
		message_warning("the filter skipped %" PRIu64 " hit%s %s.", count,
				text_plural(count), reason);
}

static void warn_of_untested(const sample_filter *chooser)
{
	struct filter_skips skips =
		chooser ? sample_filter_skips(chooser) : (struct filter_skips){ 0 };
	warn_of_skips(skips.faults, "in which a tested value is (fault)");
	warn_of_skips(skips.others, "in which a tested value is not known");
	warn_of_skips(skips.tail_calls, "that left by a tail call, with no result or duration");
}

static void warn_of_unknown(const recording *input)
{
	struct unknown_records unknown = recording_unknown(input);
	if (unknown.count)
		message_warning("skipped %" PRIu64
				" record%s of a type that kp does not know (%s%" PRIu32 ").",
				unknown.count, text_plural(unknown.count),
				unknown.count > 1 ? "the first is of type " : "type ",
				unknown.first_type);
}

int reading_finish(const struct reading *state, GError **error)
{
	warn_of_unknown(replay_recording(state->source));
	warn_of_untested(state->options.selection.filter);
	uint64_t lost = replay_lost(state->source);
	uint64_t late = replay_out_of_order(state->source);
	uint64_t missing = replay_missing_stacks(state->source);
	if (lost)
		message_warning("%" PRIu64 " sample%s lost while recording. Give the recorder a "
				"larger buffer (-m), or a filter.",
				lost, lost == 1 ? " was" : "s were");
	if (late)
		message_warning("%" PRIu64 " sample%s came too late to be put in time order.", late,
				text_plural(late));
	if (missing)
		message_warning(
			"the user stack of %" PRIu64
			" sample%s was deferred and never recorded, as when a thread exits or sleeps to the end.",
			missing, text_plural(missing));
	return recording_check(replay_recording(state->source), error) ? EXIT_OK : EXIT_FAILED;
}

int reading_fail(const struct reading *state)
{
	g_autoptr(GError) damage = NULL;
	warn_of_unknown(replay_recording(state->source));
	warn_of_untested(state->options.selection.filter);
	if (!recording_check(replay_recording(state->source), &damage))
		message_warning("%.*s", (int)strcspn(damage->message, "\n"), damage->message);
	return EXIT_FAILED;
}
