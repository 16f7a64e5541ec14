#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/reading.h"
#include "cli/report/json.h"
#include "cli/terminal.h"
#include "report/flame_graph.h"

/* perf's, with the names that system calls and page faults have in today's kernels. */
#define DEFAULT_PARENT "^(__(x64|ia32|arm64)_)?sys_|^(do|exc)_page_fault"

enum key {
	/* Only for the table. */
	KEY_SAMPLES = 1,
	KEY_PERIOD,
	KEY_SEPARATOR,
	KEY_PERCENT_LIMIT,
	KEY_CALL_GRAPH,
	KEY_INVERTED,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
	KEY_NEED_PARENT,
	KEY_NEED_SYMBOL,
	/* For distributions too. */
	KEY_SORT,
	KEY_PARENT,
	KEY_JSON,
	KEY_HIST,
	KEY_LATENCY,
	KEY_PAIR_BY,
	/* For any. */
	KEY_FLAME_GRAPH,
	KEY_STDIO,
};

static const struct option_spec options[] = {
	{ KEY_SORT, 's', "sort", "KEYS",
	  "Group by comm,pid,tid,dso,symbol,parent,cpu,srcline,trace or any argument" },
	{ KEY_SAMPLES, 'n', "show-nr-samples", NULL, "Add a column with the number of samples" },
	{ KEY_PERIOD, 0, "show-total-period", NULL, "Add a column with the sum of their periods" },
	{ KEY_SEPARATOR, 't', "field-separator", "SEP", "Put SEP between columns, and no blanks" },
	{ KEY_PERCENT_LIMIT, 0, "percent-limit", "PERCENT",
	  "Leave out rows and branches below this" },
	{ KEY_CALL_GRAPH, 'g', "call-graph", "STYLE",
	  "graph|fractal|flat|folded|none, minimum percent, caller|callee", OPTION_VALUE_OPTIONAL },
	{ KEY_INVERTED, 'G', "inverted", NULL, "Start call graphs from the outermost caller" },
	{ KEY_CHILDREN, 0, "children", NULL, "Count a sample for its callers too; the default" },
	{ KEY_NO_CHILDREN, 0, "no-children", NULL, "Count it only where it was taken" },
	READING_STACK_OPTIONS,
	{ KEY_PARENT, 'p', "parent", "REGEX", "Choose the callers that --sort parent groups by" },
	{ KEY_NEED_PARENT, 'x', "exclude-other", NULL, "Leave out samples without such a caller" },
	{ KEY_NEED_SYMBOL, 'U', "hide-unresolved", NULL, "Leave out samples without a symbol" },
	{ KEY_HIST, 0, "hist", "FIELD", "Show how the values of an argument are spread" },
	{ KEY_LATENCY, 0, "latency", "BEGIN[,END]",
	  "Show the time from entries to returns, or between two events", OPTION_VALUE_OPTIONAL },
	{ KEY_PAIR_BY, 0, "pair-by", "FIELD[,FIELD]",
	  "Match a latency's events by value, not by thread" },
	{ KEY_FLAME_GRAPH, 0, "flamegraph", "FILE", "Draw the stacks as FILE.svg; - is stdout" },
	{ KEY_JSON, 0, "json", NULL, "Print JSON" },
	{ KEY_STDIO, 0, "stdio", NULL, "Print text, as is always done" },
	READING_FILTER_OPTION,
	READING_OPTIONS,
	{ 0 },
};

typedef struct settings {
	struct reading reading;
	struct profile_options profile;
	struct table_style table;
	unsigned given; /* A bit for each key. */
	const char *sort, *parent, *pair_by, *flame_graph;
} settings;

static void settings_clear(struct settings *chosen)
{
	reading_clear(&chosen->reading);
	g_strfreev(chosen->profile.order.names);
	g_clear_pointer(&chosen->profile.order.parent, g_regex_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(settings, settings_clear)

static bool has(const struct settings *chosen, enum key key)
{
	return chosen->given >> key & 1;
}

static bool take_option(struct settings *chosen, const struct given_option *option, GError **error)
{
	const char *value = option->value;
	if (option->key >= READING_INPUT)
		return reading_take(&chosen->reading, option, error);
	chosen->given |= 1U << option->key;
	switch (option->key) {
	case KEY_SORT:
		chosen->sort = value;
		return true;
	case KEY_PARENT:
		chosen->parent = value;
		return true;
	case KEY_PAIR_BY:
		chosen->pair_by = value;
		return true;
	case KEY_SEPARATOR:
		chosen->table.separator = value;
		return (*value && !strpbrk(value, ".\\x0123456789")) ||
		       error_set(error, ERROR_USAGE, "'%s' cannot separate columns of numbers",
				 value);
	case KEY_PERCENT_LIMIT:
		if (!reading_parse_percent(value, &chosen->table.least_percent, error))
			return false;
		chosen->table.graph.least_percent = chosen->table.least_percent;
		return true;
	case KEY_CALL_GRAPH:
		return !value || graph_style_parse(&chosen->table.graph, value, error);
	case KEY_INVERTED:
		chosen->table.graph.order = GRAPH_CALLER;
		return true;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		chosen->profile.children = option->key == KEY_CHILDREN;
		return true;
	case KEY_FLAME_GRAPH:
		chosen->flame_graph = value;
		return g_str_equal(value, "-") || g_str_has_suffix(value, ".svg") ||
		       error_set(error, ERROR_USAGE, "--flamegraph writes FILE.svg, not '%s'",
				 value);
	default:
		return true;
	}
}

static bool refuse_with(const struct settings *chosen, enum key key, unsigned others,
			GError **error)
{
	unsigned clashing = has(chosen, key) ? chosen->given & others : 0;
	return !clashing ||
	       error_set(error, ERROR_USAGE, "--%s cannot go with --%s",
			 option_name(options, __builtin_ctz(clashing)), option_name(options, key));
}

static bool check_combination(const struct settings *chosen, const struct arguments *arguments,
			      GError **error)
{
	if (arguments->words->len) {
		error_set(error, ERROR_USAGE, "'%s' is not an option",
			  (const char *)arguments->words->pdata[0]);
		return error_hint(error, "Name a recording with -i, and a function with -S.");
	}
	if (has(chosen, KEY_PAIR_BY) && !has(chosen, KEY_LATENCY))
		return error_set(error, ERROR_USAGE, "--pair-by needs --latency");
	return refuse_with(chosen, KEY_FLAME_GRAPH, (1U << KEY_FLAME_GRAPH) - 1, error) &&
	       refuse_with(chosen, KEY_HIST, (1U << KEY_SORT) - 1, error) &&
	       refuse_with(chosen, KEY_LATENCY, (1U << KEY_SORT) - 1, error) &&
	       refuse_with(chosen, KEY_JSON, 1U << KEY_SEPARATOR, error) &&
	       (!has(chosen, KEY_JSON) || reading_forbid_header(&chosen->reading, "JSON", error)) &&
	       (!chosen->flame_graph || reading_forbid_header(&chosen->reading, "SVG", error));
}

static const char *default_keys(const GPtrArray *events)
{
	bool traced = false;
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		if (!event->tracepoint && !recorded_event_is_dummy(event))
			return "comm,dso,symbol";
		traced |= event->tracepoint && event->attr.sample_type & PERF_SAMPLE_RAW;
	}
	return traced ? "trace" : "comm,dso,symbol";
}

static bool choose_order(struct settings *chosen, const char *defaults, GError **error)
{
	struct sort_order *order = &chosen->profile.order;
	bool adds = !chosen->sort || *chosen->sort == '+';
	g_autofree char *typed =
		g_strconcat(adds ? defaults : "", ",", chosen->sort ? chosen->sort + adds : "",
			    chosen->parent || has(chosen, KEY_NEED_PARENT) ? ",parent" : "", NULL);
	g_auto(GStrv) words = g_strsplit_set(typed, ", ", 0);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
	for (char **word = words; *word && names->len <= SORT_KEYS_MOST; word++)
		if (**word && !g_strv_contains((const char *const *)names->pdata, *word))
			g_ptr_array_add(names, g_strdup(*word));
	order->names = g_strdupv((char **)names->pdata);
	if (chosen->sort && !names->len)
		return error_set(error, ERROR_USAGE, "--sort names no key");

	g_autoptr(GError) cause = NULL;
	order->parent = g_regex_new(chosen->parent ? chosen->parent : DEFAULT_PARENT, G_REGEX_RAW,
				    0, &cause);
	if (!order->parent)
		return error_set(error, ERROR_USAGE, "--parent: %s", cause->message);
	return sort_order_check(order, replay_events(chosen->reading.source), error);
}

static bool check_stacks(const struct settings *chosen, GError **error)
{
	bool wanted = has(chosen, KEY_INVERTED) ||
		      (has(chosen, KEY_CALL_GRAPH) && chosen->table.graph.shape != GRAPH_NONE) ||
		      g_strv_contains((const char *const *)chosen->profile.order.names, "parent");
	if (!wanted || replay_has_stacks(chosen->reading.source))
		return true;
	error_set(error, ERROR_UNSUPPORTED, "%s has no stacks",
		  recording_name(replay_recording(chosen->reading.source)));
	return error_hint(error, "Record with -g, or with --call-graph dwarf.");
}

/* Callers are rows too, and lie outside the file or function that the filter names. */
static void hide_fixed_columns(struct settings *chosen)
{
	const struct selection *selection = &chosen->reading.options.selection;
	const struct {
		enum sort_kind kind;
		const char *title, *only;
	} filters[] = {
		{ SORT_DSO, "dso", selection_only_name(selection->dsos) },
		{ SORT_COMM, "comm", selection_only_name(selection->comms) },
		{ SORT_SYMBOL, "symbol", selection_only_name(selection->symbols) },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		if (!filters[i].only || (chosen->profile.children && filters[i].kind != SORT_COMM))
			continue;
		chosen->table.hidden |= 1U << filters[i].kind;
		if (chosen->table.comments)
			printf("# %s: %s\n", filters[i].title, filters[i].only);
	}
}

static void print_tables(struct settings *chosen, const profile *result)
{
	struct table_style *table = &chosen->table;
	table->samples = has(chosen, KEY_SAMPLES);
	table->period = has(chosen, KEY_PERIOD);
	table->comments = log_verbosity >= 0;
	table->color = terminal_has_color() && !table->separator;
	hide_fixed_columns(chosen);
	if (table->comments)
		printf("#\n# Total Lost Samples: %" PRIu64 "\n#\n",
		       replay_lost(chosen->reading.source));
	for (guint i = 0; i < result->events->len; i++) {
		const struct event_profile *part = result->events->pdata[i];
		if (part->all.samples)
			table_print(result, part, table, stdout);
	}
}

static void warn_if_empty(const struct settings *chosen, const profile *result)
{
	uint64_t samples = 0;
	for (guint i = 0; i < result->events->len; i++) {
		const struct event_profile *part = result->events->pdata[i];
		if (part->rows->len || part->lightest)
			return;
		samples += part->all.samples;
	}
	const struct selection *selection = &chosen->reading.options.selection;
	message_warning(
		"%s has no samples%s.", recording_name(replay_recording(chosen->reading.source)),
		samples || selection->cpus || selection->spans ? " that pass the filters" : "");
}

static bool report_profile(struct settings *chosen, GError **error)
{
	replay *source = chosen->reading.source;
	struct graph_style *graph = &chosen->table.graph;
	struct profile_options *wanted = &chosen->profile;
	if (!choose_order(chosen, default_keys(replay_events(source)), error) ||
	    !check_stacks(chosen, error))
		return false;
	/* Graphs would break up lines that are meant for a program. */
	if (chosen->table.separator && !has(chosen, KEY_CALL_GRAPH) && !has(chosen, KEY_INVERTED))
		graph->shape = GRAPH_NONE;
	wanted->children &= replay_has_stacks(source);
	wanted->keep_stacks = graph->shape != GRAPH_NONE;
	wanted->by_line = graph->by_line;
	wanted->caller_first = graph->order ? graph->order == GRAPH_CALLER : wanted->children;
	wanted->need_parent = has(chosen, KEY_NEED_PARENT);
	wanted->need_symbol = has(chosen, KEY_NEED_SYMBOL);
	g_autoptr(profile) result = profile_collect(source, wanted);
	warn_if_empty(chosen, result);
	reading_start_output(&chosen->reading, true);
	if (has(chosen, KEY_JSON))
		report_json_print_profile(result, &chosen->table, replay_lost(source));
	else
		print_tables(chosen, result);
	return true;
}

static bool add_distributions(const struct settings *chosen, const struct arguments *arguments,
			      distributions *set, GError **error)
{
	const GPtrArray *events = replay_events(chosen->reading.source);
	for (guint i = 0; i < arguments->options->len; i++) {
		const struct given_option *option =
			&g_array_index(arguments->options, struct given_option, i);
		if (option->key == KEY_LATENCY && !option->value)
			pairs_guess(set->pairs, events);
		else if (option->key == KEY_LATENCY
				 ? !pairs_add(set->pairs, events, option->value, error)
				 : option->key == KEY_HIST &&
					   !distributions_add_field(set, events, option->value,
								    error))
			return false;
	}
	if (has(chosen, KEY_LATENCY) && !set->pairs->list->len) {
		error_set(error, ERROR_NOT_FOUND, "the recording has no entry with its return");
		return error_hint(
			error, "Record with --probe FUNCTION%%return, or probe both FUNCTION and "
			       "FUNCTION%%return, or name two events: --latency BEGIN,END");
	}
	return (!chosen->pair_by || pairs_match_by(set->pairs, chosen->pair_by, error)) &&
	       pairs_bind_selection(set->pairs, &chosen->reading.options.selection, error);
}

static void warn_of_left_out(const struct distribution *spread)
{
	const struct pair *pair = spread->pair;
	if (pair && (pair->unended || pair->unbegun))
		message_warning("%s: left out %" PRIu64 " without an end and %" PRIu64
				" without a beginning.",
				pair->name, pair->unended, pair->unbegun);
	if (pair && pair->tail_calls)
		message_warning("%s: left out %" PRIu64 " that ended in a tail call.", pair->name,
				pair->tail_calls);
	if (pair && pair->unended && pair->is_too_deep)
		message_warning(
			"%s: its times may be wrong. Over %d calls were open at once, and the "
			"kernel misses the returns of such deep ones.",
			pair->name, PAIRS_RETURNS_MOST);
	for (enum datum_state state = DATUM_FAULT; state < DATUM_MISSING; state++)
		if (spread->unread[state])
			message_warning("left out %" PRIu64 " sample%s in which '%s' is (%s).",
					spread->unread[state], text_plural(spread->unread[state]),
					spread->name, datum_state_name(state));
	if (spread->unread[DATUM_MISSING])
		message_warning("left out %" PRIu64 " sample%s without '%s'.",
				spread->unread[DATUM_MISSING],
				text_plural(spread->unread[DATUM_MISSING]), spread->name);
	if (spread->unfit)
		message_warning("left out %" PRIu64 " sample%s in which '%s' has another type.",
				spread->unfit, text_plural(spread->unfit), spread->name);
}

static bool report_distributions(struct settings *chosen, const struct arguments *arguments,
				 GError **error)
{
	g_autoptr(distributions) set = distributions_new(&chosen->profile.order);
	if (!choose_order(chosen, "", error) || !check_stacks(chosen, error) ||
	    !add_distributions(chosen, arguments, set, error))
		return false;
	distributions_collect(set, chosen->reading.source);
	reading_start_output(&chosen->reading, true);
	if (has(chosen, KEY_JSON))
		report_json_print_distributions(set, replay_lost(chosen->reading.source));
	for (guint i = 0; i < set->list->len; i++) {
		const struct distribution *spread = set->list->pdata[i];
		g_autoptr(GString) text = g_string_new(NULL);
		if (!has(chosen, KEY_JSON))
			distribution_print(spread, text);
		fputs(text->str, stdout);
		warn_of_left_out(spread);
	}
	return true;
}

static bool report_flame_graph(const struct settings *chosen, GError **error)
{
	replay *source = chosen->reading.source;
	g_autoptr(GString) picture = g_string_new(NULL);
	g_autoptr(GError) cause = NULL;
	uint64_t samples = flame_graph_draw(source, picture);
	if (!samples)
		return error_set(error, ERROR_NOT_FOUND, "there are no samples to draw");
	if (!replay_has_stacks(source))
		message_warning(
			"the recording has no stacks, so no callers are shown. Record with -g.");
	if (g_str_equal(chosen->flame_graph, "-"))
		fputs(picture->str, stdout);
	else if (g_file_set_contents(chosen->flame_graph, picture->str, (gssize)picture->len,
				     &cause))
		message_info("Drew %" PRIu64 " sample%s in %s. Open it in a browser.", samples,
			     text_plural(samples), chosen->flame_graph);
	return !cause || error_set(error, ERROR_SYSTEM, "cannot write %s: %s", chosen->flame_graph,
				   cause->message);
}

static int run(const struct arguments *arguments, GError **error)
{
	g_auto(settings) chosen = { .reading = reading_defaults(),
				    .profile.children = true,
				    .table.graph.least_percent = 0.5 };
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(&chosen,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return EXIT_FAILED;
	if (!check_combination(&chosen, arguments, error) ||
	    !reading_open(&chosen.reading, -1, error))
		return EXIT_FAILED;
	reading_warn_of_unused(&chosen.reading, arguments, options);
	bool done = true;
	if (chosen.reading.header_only)
		reading_start_output(&chosen.reading, true);
	else if (chosen.flame_graph)
		done = report_flame_graph(&chosen, error);
	else if (has(&chosen, KEY_HIST) || has(&chosen, KEY_LATENCY))
		done = report_distributions(&chosen, arguments, error);
	else
		done = report_profile(&chosen, error);
	return done ? reading_finish(&chosen.reading, error) : reading_fail(&chosen.reading);
}

const struct command report_command = {
	.name = "report",
	.summary = "Add up a recording: by key, as call graphs, latencies or a flame graph",
	.description =
		"Reads a recording by kp or perf and adds up its samples: by program, symbol, "
		"source line or any probe argument, as call graphs, or as distributions of a "
		"value or a duration.",
	.usage = "[OPTIONS]\n"
		 "[OPTIONS] --hist FIELD | --latency [BEGIN[,END]]\n"
		 "[OPTIONS] --flamegraph FILE.svg",
	.examples = "kp report -n -s comm,size\n"
		    "kp report -s symbol -g graph,2,callee --no-children\n"
		    "kp report --latency vfs_read -s comm\n"
		    "kp report --hist count\n"
		    "kp report --flamegraph stacks.svg",
	.options = options,
	.run = run,
};
