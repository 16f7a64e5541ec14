#include "cli/complete/complete.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/complete/completion.h"
#include "cli/complete/probe.h"
#include "cli/complete/system.h"

/* Stands for the cursor while the line goes through the real parser. */
#define CURSOR "\001"

enum {
	MATCHES_MOST = 2000 /* Shells are slow to read more. */
};

static const char *const kind_names[] = {
	[COMPLETION_WORDS] = "words",	    [COMPLETION_PARTIAL] = "partial",
	[COMPLETION_FILES] = "files",	    [COMPLETION_FOLDERS] = "folders",
	[COMPLETION_COMMANDS] = "commands",
};

static void offer_options(struct completion *state, const struct option_spec *options)
{
	for (const struct option_spec *spec = options; spec->help; spec++) {
		g_autofree char *name = g_strconcat("--", spec->name, NULL);
		if (spec->name && !(spec->flags & OPTION_HIDDEN))
			completion_offer(state, name, spec->help);
	}
}

/* The commands, or with @first its subcommands. */
static void offer_commands(struct completion *state, const char *first)
{
	for (const struct command *const *command = commands; *command; command++) {
		g_auto(GStrv) words = g_strsplit((*command)->name, " ", 2);
		if (first ? words[1] && g_str_equal(words[0], first) : !words[1])
			completion_offer(state, words[first ? 1 : 0], (*command)->summary);
	}
}

static bool is_any(const char *word, const char *const *words)
{
	return word && g_strv_contains(words, word);
}
#define IS_ANY(word, ...) is_any(word, (const char *const[]){ __VA_ARGS__, NULL })

static void complete_value(struct completion *state, const struct option_spec *spec)
{
	const char *value = spec->value;
	if (IS_ANY(spec->name, "module") && !strchr(state->typed, '/')) {
		complete_modules(state);
	} else if (IS_ANY(spec->name, "del", "list")) {
		complete_installed_probes(state);
	} else if (IS_ANY(spec->name, "exec") && !strchr(state->typed, '/')) {
		state->kind = COMPLETION_COMMANDS;
	} else if (strstr(value, "FILE") || strstr(value, "PATH") ||
		   IS_ANY(spec->name, "module", "exec")) {
		state->kind = COMPLETION_FILES;
	} else if (IS_ANY(value, "DIR")) {
		state->kind = COMPLETION_FOLDERS;
	} else if (IS_ANY(value, "PID", "TID")) {
		complete_processes(state);
	} else if (IS_ANY(value, "EVENT")) {
		complete_events(state);
	} else if (IS_ANY(value, "PROBE", "POINT", "RANGE", "FUNCTION", "ROOT") ||
		   IS_ANY(spec->name, "funcs")) {
		complete_probe(state);
	} else {
		/* "fp|dwarf" names its own choices. */
		g_auto(GStrv) choices = g_strsplit(value, "|", -1);
		for (char **choice = choices; *choice; choice++)
			if (g_ascii_islower(**choice))
				completion_offer(state, *choice, NULL);
	}
}

static void complete_word(struct completion *state, bool after_dashes)
{
	const GPtrArray *words = state->arguments.words;
	if (g_str_equal(state->command->name, "probe")) {
		/* kp joins the bare words into one definition. */
		g_autofree char *joined = g_strjoinv(" ", (char **)words->pdata);
		joined[strlen(joined) - strlen(CURSOR)] = '\0';
		state->typed = joined;
		complete_probe(state);
	} else if (g_str_equal(state->command->name, "list")) {
		complete_events(state);
	} else if (state->command->takes_workload || after_dashes) {
		state->kind = words->len == 1 ? COMPLETION_COMMANDS : COMPLETION_FILES;
	}
}

static void complete_argument(struct completion *state, char **words)
{
	guint count = g_strv_length(words);
	bool after_dashes = g_strv_contains((const char *const *)words, "--");
	if (count == 2)
		offer_commands(state, state->command->name);
	if (state->lines->len)
		return;
	bool parsed = arguments_parse(&state->arguments, state->command, (int)count, words, NULL);
	const GArray *options = state->arguments.options;
	struct given_option last = { 0 };
	if (options->len)
		last = g_array_index(options, struct given_option, options->len - 1);
	if (last.value && g_str_has_suffix(last.value, CURSOR)) {
		g_autofree char *value = g_strndup(last.value, strlen(last.value) - strlen(CURSOR));
		state->typed = value;
		complete_value(state, completion_spec(state, last.key));
	} else if (parsed && state->arguments.words->len) {
		complete_word(state, after_dashes);
	} else if (*state->typed == '-') {
		offer_options(state, state->command->options);
		offer_options(state, common_options);
	}
}

static void complete_words(struct completion *state, char **words)
{
	guint count = g_strv_length(words);
	if (count < 2)
		return;
	if (g_str_equal(words[count - 2], "--buildid-dir") ||
	    g_str_has_prefix(state->typed, "--buildid-dir=")) {
		state->kind = COMPLETION_FOLDERS;
		return;
	}
	words++;
	if (!common_options_take(&words, NULL) || !*words)
		return;
	bool help = g_str_equal(*words, "help");
	words += help;
	if (!words[1]) {
		offer_commands(state, NULL);
		if (!help && *state->typed == '-')
			offer_options(state, common_options);
		if (!help)
			completion_offer(state, "help", "Show the help of a command");
		if (!help)
			completion_offer(state, *state->typed == '-' ? "--version" : "version",
					 "Show kp's version and optional parts");
	} else if (help && !words[2]) {
		offer_commands(state, words[0]);
	} else if (!help && (state->command = command_find(&words, NULL))) {
		complete_argument(state, words);
	}
}

/* The cursor may be inside quotes. */
static char **split_line(const char *line)
{
	static const char *const endings[] = { CURSOR, CURSOR "'", CURSOR "\"" };
	char **words = NULL;
	for (size_t i = 0; !words && i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *closed = g_strconcat(line, endings[i], NULL);
		g_shell_parse_argv(closed, NULL, &words, NULL);
	}
	for (char **word = words; word && word[1]; word++) {
		if (!g_str_has_prefix(*word, "~/"))
			continue;
		g_autofree char *typed = *word;
		*word = g_strconcat(g_get_home_dir(), typed + 1, NULL);
	}
	return words;
}

void complete_line(const char *line)
{
	log_verbosity = -1;
	g_auto(GStrv) words = split_line(line);
	const char *last = words ? words[g_strv_length(words) - 1] : "";
	if (!g_str_has_suffix(last, CURSOR))
		return;
	g_autofree char *typed = g_strndup(last, strlen(last) - strlen(CURSOR));
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	struct completion state = { .typed = typed, .lines = lines };
	complete_words(&state, words);
	arguments_clear(&state.arguments);

	puts(kind_names[state.kind]);
	g_ptr_array_sort(lines, text_compare_indirect);
	/* With the last one kept, a cut list has the same common start as the whole. */
	for (guint i = 0; i < lines->len; i++)
		if ((i < MATCHES_MOST || i + 1 == lines->len) &&
		    (!i || !g_str_equal(lines->pdata[i], lines->pdata[i - 1])))
			puts(lines->pdata[i]);
}
