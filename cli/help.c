#include "cli/command.h"

enum {
	OPTION_COLUMN = 30
};

void help_print_overview(FILE *out)
{
	fputs("Usage: kp COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-15s %s\n", (*command)->name, (*command)->summary);
	fputs("\nSee 'kp COMMAND --help' for options and examples.\n", out);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	g_autoptr(GString) forms = g_string_new("  ");
	if (spec->letter)
		g_string_append_printf(forms, "-%c%s", spec->letter, spec->name ? ", " : "");
	if (spec->name)
		g_string_append_printf(forms, "%s--%s", spec->letter ? "" : "    ", spec->name);
	if (spec->value && spec->flags & OPTION_VALUE_OPTIONAL)
		g_string_append_printf(forms, " [%s]", spec->value);
	else if (spec->value)
		g_string_append_printf(forms, " %s", spec->value);
	fprintf(out, "%-*s %s\n", OPTION_COLUMN, forms->str, spec->help);
}

void help_print_command(FILE *out, const struct command *command)
{
	g_auto(GStrv) forms = g_strsplit(command->usage, "\n", -1);
	for (guint i = 0; forms[i]; i++)
		fprintf(out, "%-6s kp %s %s\n", i ? "" : "Usage:", command->name, forms[i]);
	fprintf(out, "\n%s.\n\nOptions:\n", command->summary);
	for (const struct option_spec *spec = command->options; spec->help; spec++)
		if (!(spec->flags & OPTION_HIDDEN))
			print_option(out, spec);

	fputs("\nExamples:\n", out);
	g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
	for (guint i = 0; examples[i]; i++)
		fprintf(out, "  %s\n", examples[i]);
}
