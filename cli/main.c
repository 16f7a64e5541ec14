#include <errno.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/bare_root.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "cli/complete/complete.h"
#include "cli/message.h"
#include "cli/terminal.h"
#include "config.h"

static bool is_any(const char *word, const char *name, const char *option, const char *letter)
{
	return g_str_equal(word, name) || g_str_equal(word, option) || g_str_equal(word, letter);
}

static int print_version(char **rest, GError **error)
{
	/* perf shows its features only with that option. */
	if (*rest && (rest[1] || !g_str_equal(*rest, "--build-options"))) {
		error_set(error, ERROR_USAGE, "version takes no arguments");
		return EXIT_USAGE;
	}
	puts("kp " KP_VERSION "\nFeatures: " KP_FEATURES);
	return EXIT_OK;
}

static int dispatch(char **argv, const struct command **command, GError **error)
{
	char **words = argv + 1;
	if (!common_options_take(&words, error))
		return EXIT_USAGE;
	if (!*words) {
		help_print_overview(stderr);
		return EXIT_USAGE;
	}
	if (is_any(*words, "version", "--version", "-v"))
		return print_version(words + 1, error);
	if (g_str_equal(*words, "__complete") && words[1]) {
		complete_line(words[1]);
		return EXIT_OK;
	}
	bool help = is_any(*words, "help", "--help", "-h");
	if (help && (!*++words || is_any(*words, "help", "--help", "version"))) {
		help_print_overview(stdout);
		return EXIT_OK;
	}

	*command = command_find(&words, error);
	if (!*command)
		return EXIT_USAGE;
	int status = EXIT_OK;
	struct arguments arguments = { .argv = argv, .help = help };
	if (arguments_parse(&arguments, *command, (int)g_strv_length(words), words, error)) {
		if (arguments.help)
			help_print_command(stdout, *command);
		else if (KP_STATIC && !bare_root_furnish(error))
			status = EXIT_FAILED;
		else
			status = (*command)->run(&arguments, error);
	}
	arguments_clear(&arguments);
	return status;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	const struct command *command = NULL;
	log_progress = terminal_progress;
	log_count_progress = terminal_count_progress;
	int status = dispatch(argv, &command, &error);

	/* Results that never reached stdout are a failure, however well the command went. */
	if (!error && (fflush(stdout) || ferror(stdout)))
		error_set_errno(&error, errno, "cannot write the output");
	if (error) {
		message_error(command ? command->name : NULL, error);
		status = error_is(error, ERROR_USAGE) ? EXIT_USAGE : status ? status : EXIT_FAILED;
	}
	terminal_end_paging();
	return status;
}
