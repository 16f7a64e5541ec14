#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/message.h"
#include "cli/reading.h"
#include "cli/script/chrome.h"
#include "cli/script/json.h"
#include "cli/script/python.h"

#define STARTER_PATH "perf-script.py"

enum {
	FLUSH_BYTES = 64 * 1024
};

enum key {
	KEY_FIELDS = 1,
	KEY_HIDE_STACKS,
	KEY_NANOSECONDS,
	KEY_RELATIVE_TIME,
	KEY_DELTA_TIME,
	KEY_KERNEL_PATH,
	KEY_LOST,
	KEY_DECIMAL,
	KEY_SPAN,
	/* The formats, of which there can be one. */
	KEY_JSON,
	KEY_CHROME,
	KEY_HANDLERS,
	KEY_STARTER,
	/* Passed to the recorder. */
	KEY_EVENT,
	KEY_PROBE,
	KEY_FILTER,
	KEY_EXEC,
	KEY_MODULE,
	KEY_ALL_CPUS,
	KEY_CALL_GRAPH,
	KEY_DURATION,
};

static const struct option_spec options[] = {
	{ KEY_FIELDS, 'F', "fields", "LIST",
	  "comm,pid,tid,time,cpu,event,trace,ip,sym,symoff,dso,addr,period,srcline" },
	{ KEY_HIDE_STACKS, 'G', "hide-call-graph", NULL, "Leave out the stacks" },
	READING_STACK_OPTIONS,
	{ KEY_NANOSECONDS, 0, "ns", NULL, "Show times to the nanosecond" },
	{ KEY_RELATIVE_TIME, 0, "reltime", NULL, "Count time from the first event" },
	{ KEY_DELTA_TIME, 0, "deltatime", NULL, "Count time from the event before" },
	{ KEY_KERNEL_PATH, 0, "show-kernel-path", NULL,
	  "Name the kernel and modules by their files" },
	{ KEY_LOST, 0, "show-lost-events", NULL, "Show where samples were lost" },
	{ KEY_JSON, 0, "json", NULL, "Print a line of JSON for each event" },
	{ KEY_DECIMAL, 0, "decimal", NULL, "With --json: addresses as numbers, not hex strings" },
	{ KEY_CHROME, 0, "chrome-trace", NULL, "Print a trace for Perfetto, with calls as spans" },
	{ KEY_SPAN, 0, "span", "BEGIN,END", "With --chrome-trace: make spans of these events" },
	{ KEY_HANDLERS, 's', "script", "FILE", "Call the Python handlers in FILE" },
	{ KEY_STARTER, 'g', "gen-script", "python",
	  "Write handlers to start from, as " STARTER_PATH },
	READING_OPTIONS,
	{ KEY_EVENT, 'e', "event", "EVENT", "Record this live, in place of reading a file" },
	{ KEY_PROBE, 0, "probe", "PROBE", "Record this probe live, for this run only" },
	{ KEY_FILTER, 0, "filter", "FILTER",
	  "Only hits that pass this; when live, it applies to the event before it" },
	{ KEY_EXEC, 'x', "exec", "PATH", "Live: the program or library of the probes after it" },
	{ KEY_MODULE, 'm', "module", "MODULE", "Live: the kernel module of the probes after it" },
	{ KEY_ALL_CPUS, 'a', "all-cpus", NULL, "Live: watch every CPU, not only the command" },
	{ KEY_CALL_GRAPH, 0, "call-graph", "fp|dwarf",
	  "Live: record call stacks, unwound this way" },
	{ KEY_DURATION, 0, "duration", "TIME", "Live: stop after this long" },
	{ 0 },
};

typedef struct settings {
	struct reading reading;
	struct script_style style;
	enum key format; /* 0 for text. */
	bool show_lost, decimal, is_live;
	unsigned given;	     /* A bit for each key. */
	GPtrArray *spans;    /* Borrowed texts, as are the next. */
	GPtrArray *handlers; /* The script and its arguments. */
	GPtrArray *recorder; /* Its command line. */
} settings;

static void settings_clear(struct settings *chosen)
{
	reading_clear(&chosen->reading);
	g_ptr_array_unref(chosen->spans);
	g_ptr_array_unref(chosen->handlers);
	g_ptr_array_unref(chosen->recorder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(settings, settings_clear)

static bool take_format(struct settings *chosen, const struct given_option *option, GError **error)
{
	if (chosen->format)
		return error_set(error, ERROR_USAGE, "--%s cannot go with --%s",
				 option_name(options, option->key),
				 option_name(options, chosen->format));
	chosen->format = option->key;
	chosen->style.fields.default_is_all = option->key == KEY_JSON;
	if (option->key == KEY_STARTER && g_ascii_strcasecmp(option->value, "python") &&
	    !g_str_equal(option->value, "py"))
		return error_set(error, ERROR_USAGE, "-g writes python, not '%s'", option->value);
	if (option->key != KEY_HANDLERS)
		return true;
	const char *path = python_check_script(option->value, error);
	g_ptr_array_add(chosen->handlers, (char *)path);
	return path;
}

static bool take_option(struct settings *chosen, const struct given_option *option, GError **error)
{
	if (option->key >= READING_INPUT)
		return reading_take(&chosen->reading, option, error);
	chosen->given |= 1U << option->key;
	if (option->key >= KEY_EVENT) {
		g_ptr_array_add(chosen->recorder,
				g_strconcat("--", option_name(options, option->key),
					    option->value ? "=" : NULL, option->value, NULL));
		chosen->is_live |= option->key == KEY_EVENT || option->key == KEY_PROBE;
		return true;
	}
	if (option->key >= KEY_JSON)
		return take_format(chosen, option, error);
	if (option->key == KEY_FIELDS)
		return field_choice_add(&chosen->style.fields, option->value, error);
	if (option->key == KEY_SPAN)
		g_ptr_array_add(chosen->spans, (char *)option->value);
	if (option->key == KEY_RELATIVE_TIME || option->key == KEY_DELTA_TIME) {
		bool is_delta = option->key == KEY_DELTA_TIME;
		if (chosen->style.clock == (is_delta ? CLOCK_SINCE_FIRST : CLOCK_SINCE_PREVIOUS))
			message_warning("only the last of --reltime and --deltatime counts.");
		chosen->style.clock = is_delta ? CLOCK_SINCE_PREVIOUS : CLOCK_SINCE_FIRST;
	}
	chosen->style.fields.hide_stacks |= option->key == KEY_HIDE_STACKS;
	chosen->style.nanoseconds |= option->key == KEY_NANOSECONDS;
	chosen->style.kernel_path |= option->key == KEY_KERNEL_PATH;
	chosen->show_lost |= option->key == KEY_LOST;
	chosen->decimal |= option->key == KEY_DECIMAL;
	return true;
}

static bool check_combination(const struct settings *chosen, GError **error)
{
	const unsigned of_lines = (1U << KEY_DECIMAL) - 1;
	const unsigned of_recorder = -(1U << KEY_EVENT);
	unsigned usable = chosen->is_live ? of_recorder : 1U << KEY_FILTER;
	if (!chosen->format)
		usable |= of_lines;
	else if (chosen->format == KEY_JSON)
		usable |= of_lines | 1U << KEY_DECIMAL;
	else if (chosen->format == KEY_CHROME)
		usable |= 1U << KEY_SPAN;
	unsigned idle = chosen->given & ~usable & ~(1U << chosen->format);
	int key = idle ? __builtin_ctz(idle) : 0;
	if (key >= KEY_EVENT)
		return error_set(error, ERROR_USAGE, "--%s needs -e or --probe",
				 option_name(options, key));
	if (key >= KEY_DECIMAL)
		return error_set(error, ERROR_USAGE, "--%s needs --%s", option_name(options, key),
				 option_name(options, key == KEY_SPAN ? KEY_CHROME : KEY_JSON));
	if (key)
		return error_set(error, ERROR_USAGE, "--%s cannot go with --%s",
				 option_name(options, key), option_name(options, chosen->format));
	if (chosen->is_live && chosen->reading.input)
		return error_set(error, ERROR_USAGE,
				 "-i reads a recording and -e makes one: give one");
	return (chosen->format != KEY_JSON && chosen->format != KEY_CHROME) ||
	       reading_forbid_header(&chosen->reading, "JSON", error);
}

/* Words are the handlers' arguments. When live, those after "--", or else all, are the command. */
static bool take_words(struct settings *chosen, const struct arguments *arguments, GError **error)
{
	guint count = arguments->words->len;
	guint own = chosen->is_live ? 0 : count;
	for (char **word = arguments->argv; chosen->is_live && *word; word++)
		if (g_str_equal(*word, "--")) {
			own = count - MIN(count, g_strv_length(word + 1));
			break;
		}
	if (own && chosen->format != KEY_HANDLERS) {
		error_set(error, ERROR_USAGE, "'%s' is not an option",
			  (const char *)arguments->words->pdata[0]);
		return error_hint(error, "Name a recording with -i, and handlers with -s.");
	}
	g_ptr_array_add(chosen->recorder, g_strdup("--"));
	for (guint i = 0; i < count; i++) {
		char *word = arguments->words->pdata[i];
		if (i < own)
			g_ptr_array_add(chosen->handlers, word);
		else
			g_ptr_array_add(chosen->recorder, g_strdup(word));
	}
	return true;
}

/* When live, the recorder gets them instead. */
static bool take_filters(struct settings *chosen, const struct arguments *arguments, GError **error)
{
	for (guint i = 0; !chosen->is_live && i < arguments->options->len; i++) {
		const struct given_option *option =
			&g_array_index(arguments->options, struct given_option, i);
		if (option->key == KEY_FILTER &&
		    !selection_add_filter(&chosen->reading.options.selection, option->value, error))
			return false;
	}
	return true;
}

static void flush(GString *text)
{
	fwrite(text->str, 1, text->len, stdout);
	g_string_truncate(text, 0);
}

static void print_lines(const struct settings *chosen)
{
	struct script_printer printer = { &chosen->style };
	g_autoptr(GString) text = g_string_sized_new(2 * FLUSH_BYTES);
	for (struct hit *hit; (hit = replay_next(chosen->reading.source));) {
		if (hit->kind == HIT_PAUSE) {
			flush(text);
			fflush(stdout);
		} else if (!(hit->kind == HIT_SAMPLE ||
			     (hit->kind == HIT_LOST && chosen->show_lost)) ||
			   !script_printer_fields(&printer, hit)) {
			continue;
		} else if (chosen->format == KEY_JSON) {
			g_autoptr(json_object) line = json_hit(&printer, hit, !chosen->decimal);
			json_print_line(line);
		} else {
			script_print(&printer, hit, text);
			if (text->len >= FLUSH_BYTES)
				flush(text);
		}
		if (ferror_unlocked(stdout))
			return;
	}
	flush(text);
}

static int replay_input(struct settings *chosen, GError **error)
{
	struct reading *input = &chosen->reading;
	const GPtrArray *events = replay_events(input->source);
	int status = EXIT_OK;
	if (!field_choice_check(&chosen->style.fields, events, error))
		return EXIT_FAILED;
	if (chosen->format == KEY_STARTER) {
		if (!python_write_starter(events, STARTER_PATH, error))
			return EXIT_FAILED;
		message_info("Wrote " STARTER_PATH ". Run it with: kp script -s " STARTER_PATH);
		return EXIT_OK;
	}
	reading_start_output(input, chosen->format != KEY_HANDLERS);
	if (input->header_only)
		return reading_finish(input, error);
	if (chosen->format == KEY_HANDLERS) {
		reading_catch_interrupt(input, 0);
		status = python_run_handlers(input->source, chosen->handlers, error);
	} else if (chosen->format == KEY_CHROME) {
		status = !chrome_trace_print(input->source, chosen->spans, error);
	} else {
		print_lines(chosen);
	}
	return status ? status : reading_finish(input, error);
}

static int record_and_replay(struct settings *chosen, GError **error)
{
	GPid pid = 0;
	int fd = -1;
	g_autoptr(GError) cause = NULL;
	if (!g_spawn_async_with_pipes(NULL, (char **)chosen->recorder->pdata, NULL,
				      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN |
					      G_SPAWN_FILE_AND_ARGV_ZERO,
				      NULL, NULL, &pid, NULL, &fd, NULL, &cause))
		return !error_set(error, ERROR_SYSTEM, "cannot start the recorder: %s",
				  cause->message);
	reading_catch_interrupt(&chosen->reading, pid);
	/* If stdout is closed, kp ends only when the recorder has removed its probes. */
	sigset_t held;
	sigemptyset(&held);
	if (chosen->format != KEY_HANDLERS)
		sigaddset(&held, SIGPIPE);
	sigprocmask(SIG_BLOCK, &held, NULL);
	bool opened = reading_open(&chosen->reading, fd, &cause);
	int status = opened ? replay_input(chosen, &cause) : EXIT_FAILED;
	bool cut_short = opened && !replay_has_ended(chosen->reading.source);
	g_clear_pointer(&chosen->reading.source, replay_free);
	if (cut_short)
		kill(pid, SIGINT);
	int ended = 0;
	waitpid(pid, &ended, 0);
	sigprocmask(SIG_UNBLOCK, &held, NULL);
	int recorder_status = WIFEXITED(ended) ? WEXITSTATUS(ended) : 128 + WTERMSIG(ended);
	/* A recorder that could not start has said why, and has left nothing to read. */
	if (!opened && recorder_status && error_is(cause, ERROR_BAD_DATA))
		return recorder_status;
	if (cause)
		g_propagate_error(error, g_steal_pointer(&cause));
	return status || cut_short ? status : recorder_status;
}

static int run(const struct arguments *arguments, GError **error)
{
	g_auto(settings) chosen = {
		.reading = reading_defaults(),
		.spans = g_ptr_array_new(),
		.handlers = g_ptr_array_new(),
		.recorder = g_ptr_array_new_null_terminated(0, g_free, true),
	};
	const char *const start[] = { "/proc/self/exe", "kp", "record", "-q",
				      "--no-buffering", "-o-" };
	for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
		g_ptr_array_add(chosen.recorder, g_strdup(start[i]));
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(&chosen,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return EXIT_FAILED;
	if (!check_combination(&chosen, error) || !take_words(&chosen, arguments, error) ||
	    !take_filters(&chosen, arguments, error))
		return EXIT_USAGE;
	if (chosen.format == KEY_STARTER && chosen.reading.header)
		message_warning("-g prints no header.");
	else
		reading_warn_of_unused(&chosen.reading, arguments, options);
	if (chosen.is_live)
		return record_and_replay(&chosen, error);
	return reading_open(&chosen.reading, -1, error) ? replay_input(&chosen, error)
							: EXIT_FAILED;
}

const struct command script_command = {
	.name = "script",
	.summary = "Print a recording's events, or run Python handlers on them",
	.description =
		"Reads a recording by kp or perf and prints each event in time order, as text, "
		"JSON or a Chrome trace. With -s it calls Python handlers in perf's convention "
		"instead.",
	.usage = "[OPTIONS]\n"
		 "[OPTIONS] -s FILE [ARGUMENT...]\n"
		 "[OPTIONS] -e EVENT [-- COMMAND...]",
	.examples = "kp script\n"
		    "kp script -F comm,time,trace --comms nginx\n"
		    "kp script --filter 'size > 4096'\n"
		    "kp script --chrome-trace > trace.json\n"
		    "kp script -g python\n"
		    "kp script -s handlers.py -a -e probe:icmp_rcv -- ping -c3 localhost",
	.options = options,
	.run = run,
};
