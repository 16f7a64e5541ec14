#include "cli/command.h"
#include "cli/commands.h"
#include "config.h"

enum {
	OPTION_COLUMN = 30
};

static void print_options(FILE *out, const struct option_spec *options)
{
	for (const struct option_spec *spec = options; spec->help; spec++) {
		if (spec->flags & OPTION_HIDDEN)
			continue;
		g_autofree char *forms = option_forms(spec);
		int indent = spec->letter ? 2 : 6;
		fprintf(out, "%*s%-*s %s\n", indent, "", OPTION_COLUMN - indent, forms, spec->help);
	}
}

void help_print_overview(FILE *out)
{
	fputs("Usage: kp COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-15s %s\n", (*command)->name, (*command)->summary);
	fprintf(out, "  %-15s %s\n", "help", "Show this, or the help of a command");
	fprintf(out, "  %-15s %s\n", "version", "Show kp's version and optional parts");
	fputs("\nOptions of every command:\n", out);
	print_options(out, common_options);
	fputs("\nExit status: 0 for success, 1 for a failure, 2 for a mistake in the command line.\n"
	      "See 'kp COMMAND --help' for options and examples",
	      out);
	fputs(strstr(KP_FEATURES, "+man") ? ", and 'man kp' for more.\n"
					  : ". This kp was built without man pages.\n",
	      out);
}

void help_print_command(FILE *out, const struct command *command)
{
	g_auto(GStrv) forms = g_strsplit(command->usage, "\n", -1);
	for (guint i = 0; forms[i]; i++)
		fprintf(out, "%-6s kp %s %s\n", i ? "" : "Usage:", command->name, forms[i]);
	fprintf(out, "\n%s.\n\nOptions:\n", command->summary);
	print_options(out, command->options);
	print_options(out, common_options);

	fputs("\nExamples:\n", out);
	g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
	for (guint i = 0; examples[i]; i++)
		fprintf(out, "  %s\n", examples[i]);
}
