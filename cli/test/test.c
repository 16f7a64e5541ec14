#include <signal.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "events/signals.h"
#include "selftest/runner.h"

enum {
	NUMBER_WIDTH = 5,
	NAME_WIDTH = 46,
	EXIT_SIGNAL_BASE = 128,
};

enum key {
	KEY_SKIP,
	KEY_DONT_FORK,
	KEY_VERBOSE,
};

static const struct option_spec options[] = {
	{ KEY_SKIP, 's', "skip", "TESTS", "Skip these numbers or names: bpf,4" },
	{ KEY_DONT_FORK, 'F', "dont-fork", NULL, "Run the tests in kp's own process" },
	{ KEY_VERBOSE, 'v', "verbose", NULL, "Show the commands that are run, and what they say" },
	{ 0 },
};

/* One check, and what was asked for it. */
struct entry {
	const struct suite *suite;
	const struct check *check;
	unsigned number, subnumber;
	bool is_chosen, is_skipped;
};

static GArray *list_entries(void)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	for (unsigned i = 0; suites[i]; i++)
		for (unsigned j = 0; suites[i]->checks[j].run; j++)
			g_array_append_vals(
				entries,
				&(struct entry){ suites[i], &suites[i]->checks[j], i + 1, j + 1 },
				1);
	return entries;
}

static char *format_number(const struct entry *entry, bool of_check)
{
	return of_check && entry->check->name
		       ? g_strdup_printf("%u.%u", entry->number, entry->subnumber)
		       : g_strdup_printf("%u", entry->number);
}

static bool matches(const struct entry *entry, const char *word)
{
	if (word[strspn(word, G_CSET_DIGITS ".")])
		return strcasestr(entry->suite->name, word) ||
		       (entry->check->name && strcasestr(entry->check->name, word));
	g_autofree char *suite = format_number(entry, false);
	g_autofree char *check = format_number(entry, true);
	return g_str_equal(word, suite) || g_str_equal(word, check);
}

static bool mark(GArray *entries, char *const *words, bool skips, GError **error)
{
	for (; *words; words++) {
		bool is_found = false;
		for (guint i = 0; i < entries->len; i++) {
			struct entry *entry = &g_array_index(entries, struct entry, i);
			if (matches(entry, *words))
				is_found = *(skips ? &entry->is_skipped : &entry->is_chosen) = true;
		}
		if (!is_found) {
			error_set(error, ERROR_USAGE, "no test has the number or name '%s'",
				  *words);
			return error_hint(error, "See: kp test list");
		}
	}
	return true;
}

/* With @pads, up to the colon before the verdict. */
static void print_title(const struct entry *entry, bool of_check, bool pads)
{
	g_autofree char *number = format_number(entry, of_check);
	bool is_subtest = of_check && entry->check->name;
	int indent = is_subtest ? 2 : 0;
	printf("%*s: %-*s%s", NUMBER_WIDTH - 2 + indent, number, pads ? NAME_WIDTH - indent : 0,
	       is_subtest ? entry->check->name : entry->suite->name, pads ? ":" : "\n");
}

/* The cause of a skip stands beside it. A cure is given only once. */
static void print_verdict(enum verdict verdict, const char *reason, bool is_new)
{
	static const char *const words[] = { "Ok", "Skip", "FAILED" };
	static const char *const colors[] = { "\033[32m", "\033[33m", "\033[31m" };
	bool has_color = terminal_has_color();
	printf(" %s%s%s", has_color ? colors[verdict] : "", words[verdict],
	       has_color ? "\033[0m" : "");
	g_auto(GStrv) lines = g_strsplit(reason ? reason : "", "\n", -1);
	if (*lines)
		printf(" (%s)", *lines);
	putchar('\n');
	for (guint i = 1; *lines && lines[i] && is_new; i++)
		printf("%*s%s\n", NUMBER_WIDTH + 2, "", lines[i]);
}

static enum verdict run_entry(const struct entry *entry, bool forks, GHashTable *reasons)
{
	print_title(entry, true, true);
	if (log_verbosity > 0)
		putchar('\n');
	fflush(stdout);
	char *reason = entry->is_skipped ? g_strdup("user override") : NULL;
	enum verdict verdict = reason ? VERDICT_SKIP : runner_run(entry->check, forks, &reason);
	if (log_verbosity > 0)
		print_title(entry, true, true);
	print_verdict(verdict, reason, reason && g_hash_table_add(reasons, reason));
	return verdict;
}

static int take_ending_signal(void)
{
	int number;
	while ((number = signals_next()) == SIGCHLD)
		continue;
	return number;
}

static int go_through(const GArray *entries, bool only_lists, bool forks)
{
	unsigned totals[VERDICT_FAILED + 1] = { 0 };
	g_autoptr(GHashTable) reasons =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0, shown = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		if (!entry->is_chosen)
			continue;
		if (entry->check->name && shown != entry->number)
			print_title(entry, false, false);
		shown = entry->number;
		if (only_lists) {
			print_title(entry, true, false);
			continue;
		}
		totals[run_entry(entry, forks, reasons)]++;
		int ending = take_ending_signal();
		if (ending)
			return EXIT_SIGNAL_BASE + ending;
	}
	if (!only_lists)
		printf("\n%u ok, %u skipped, %u failed\n", totals[VERDICT_OK], totals[VERDICT_SKIP],
		       totals[VERDICT_FAILED]);
	return totals[VERDICT_FAILED] ? EXIT_FAILED : EXIT_OK;
}

static int run_with(bool only_lists, const struct arguments *arguments, GError **error)
{
	g_autoptr(GArray) entries = list_entries();
	bool forks = true;
	for (guint i = 0; i < arguments->options->len; i++) {
		const struct given_option *option =
			&g_array_index(arguments->options, struct given_option, i);
		g_auto(GStrv) skipped =
			g_strsplit(option->key == KEY_SKIP ? option->value : "", ",", -1);
		if (!mark(entries, skipped, true, error))
			return EXIT_FAILED;
		forks &= option->key != KEY_DONT_FORK;
		log_verbosity += option->key == KEY_VERBOSE;
	}
	for (guint i = 0; !arguments->words->len && i < entries->len; i++)
		g_array_index(entries, struct entry, i).is_chosen = true;
	if (arguments->words->len && !mark(entries, (char **)arguments->words->pdata, false, error))
		return EXIT_FAILED;
	return go_through(entries, only_lists, forks);
}

static int run_tests(const struct arguments *arguments, GError **error)
{
	return run_with(false, arguments, error);
}

static int run_list(const struct arguments *arguments, GError **error)
{
	return run_with(true, arguments, error);
}

const struct command test_command = {
	.name = "test",
	.summary = "Check that kp works on this machine, and say what to change if not",
	.usage = "[OPTIONS] [NUMBER | NAME]...",
	.examples = "sudo kp test\n"
		    "sudo kp test -v uprobe 15.3\n"
		    "sudo kp test -s bpf,4",
	.options = options,
	.run = run_tests,
};

const struct command test_list_command = {
	.name = "test list",
	.summary = "List the tests of kp test",
	.usage = "[NUMBER | NAME]...",
	.examples = "kp test list\nkp test list bpf",
	.options = (const struct option_spec[]){ { 0 } },
	.run = run_list,
};
