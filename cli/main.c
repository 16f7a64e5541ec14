#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/similar.h"
#include "cli/command.h"
#include "cli/message.h"
#include "config.h"

static const struct command *command_named(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (g_str_equal((*command)->name, name))
			return *command;
	return NULL;
}

/* The command that @words start with. Leaves *@words at its last word. */
static const struct command *find_command(char ***words, GError **error)
{
	const char *first = (*words)[0];
	g_autofree char *both = (*words)[1] ? g_strjoin(" ", first, (*words)[1], NULL) : NULL;
	const struct command *found = both ? command_named(both) : NULL;
	if (found) {
		++*words;
		return found;
	}
	found = command_named(first);
	if (found)
		return found;

	struct similar similar = similar_start(first);
	for (const struct command *const *command = commands; *command; command++)
		similar_offer(&similar, (*command)->name);
	error_set(error, ERROR_USAGE, "there is no command '%s'", first);
	similar_hint(&similar, "kp ", error);
	error_hint(error, "See: kp help");
	return NULL;
}

/* Results that never reached stdout are a failure, however well the command went. */
static int finish(const char *command, int status, GError **error)
{
	if (!*error && (fflush(stdout) || ferror(stdout)))
		error_set_errno(error, errno, "cannot write the output");
	if (!*error)
		return status;
	message_error(command, *error);
	if (error_is(*error, ERROR_USAGE))
		return EXIT_USAGE;
	return status ? status : EXIT_FAILED;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	char **words = argv + 1;
	if (argc < 2) {
		help_print_overview(stderr);
		return EXIT_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--version", "version", "-v", NULL }, words[0])) {
		puts("kp " KP_VERSION);
		return finish(NULL, EXIT_OK, &error);
	}
	bool help = g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, words[0]);
	if (help && !*++words) {
		help_print_overview(stdout);
		return finish(NULL, EXIT_OK, &error);
	}

	const struct command *command = find_command(&words, &error);
	if (!command)
		return finish(NULL, EXIT_USAGE, &error);
	int status = EXIT_OK;
	struct arguments arguments = { .argv = argv, .help = help };
	if (arguments_parse(&arguments, command, (int)g_strv_length(words), words, &error)) {
		if (arguments.help)
			help_print_command(stdout, command);
		else
			status = command->run(&arguments, &error);
	}
	arguments_clear(&arguments);
	return finish(command->name, status, &error);
}
