/*
 * kp-manual SCDOC TEMPLATE FOLDER DOCS: writes kp.1 and a page for each command into FOLDER. The
 * pages come from the tables that parse the command line, so they cannot drift from it.
 */
#include <glib/gstdio.h>
#include <utime.h>

#include "cli/command.h"
#include "cli/commands.h"
#include "config.h"

static void append_escaped(GString *out, const char *text)
{
	/* Most of scdoc's markup counts only at the start of a line. */
	if (*text && (!out->len || strchr("\n\t", out->str[out->len - 1])) &&
	    strchr("-.#;|:[]`", *text))
		g_string_append_c(out, '\\');
	for (const char *at = text; *at; at++) {
		if (strchr("\\*_+", *at))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
	}
}

static char *page_name(const struct command *command)
{
	return g_strdelimit(g_strconcat("kp-", command->name, NULL), " ", '-');
}

/* Either those that --help shows, or the @hidden ones. */
static void append_options(GString *out, const struct option_spec *options, bool hidden)
{
	for (const struct option_spec *spec = options; spec->help; spec++) {
		if (!!(spec->flags & OPTION_HIDDEN) != hidden)
			continue;
		g_autofree char *forms = option_forms(spec);
		g_string_append_c(out, '*');
		append_escaped(out, forms);
		g_string_append(out, "*\n\t");
		append_escaped(out, spec->help);
		g_string_append(out, ".\n\n");
	}
}

static char *overview_page(const char *template, const char *docs)
{
	g_autoptr(GString) list = g_string_new(NULL);
	for (const struct command *const *command = commands; *command; command++) {
		g_autofree char *name = page_name(*command);
		g_string_append_printf(list, "*%s*(1)\n\t", name);
		append_escaped(list, (*command)->summary);
		g_string_append(list, ".\n\n");
	}
	g_autoptr(GString) options = g_string_new(NULL);
	append_options(options, common_options, false);
	GString *page = g_string_new(template);
	g_string_replace(page, "@VERSION@", KP_VERSION, 0);
	g_string_replace(page, "@COMMANDS@\n\n", list->str, 0);
	g_string_replace(page, "@OPTIONS@\n\n", options->str, 0);
	g_string_replace(page, "@DOCS@", docs, 0);
	return g_string_free(page, FALSE);
}

static char *command_page(const struct command *command, const char *docs)
{
	g_autofree char *name = page_name(command);
	GString *page = g_string_new(NULL);
	g_string_printf(page, "%s(1) \"kp " KP_VERSION "\" \"kp manual\"\n\n# NAME\n\n%s - ", name,
			name);
	append_escaped(page, command->summary);
	g_string_append(page, "\n\n# SYNOPSIS\n\n");
	g_auto(GStrv) forms = g_strsplit(command->usage, "\n", -1);
	for (char **form = forms; *form; form++) {
		g_string_append_printf(page, "*kp %s* ", command->name);
		append_escaped(page, *form);
		g_string_append(page, "\n\n");
	}
	if (command->description) {
		g_string_append(page, "# DESCRIPTION\n\n");
		append_escaped(page, command->description);
		g_string_append(page, "\n\n");
	}
	g_string_append(page, "# OPTIONS\n\n");
	append_options(page, command->options, false);
	append_options(page, common_options, false);
	g_autoptr(GString) hidden = g_string_new(NULL);
	append_options(hidden, command->options, true);
	if (hidden->len)
		g_string_append_printf(page, "# ALSO ACCEPTED\n\n%s", hidden->str);

	g_autoptr(GString) examples = g_string_new(command->examples);
	g_string_replace(examples, "\\", "\\\\", 0);
	g_string_append_printf(
		page,
		"# EXAMPLES\n\n```\n%s\n```\n\n# SEE ALSO\n\n"
		"*kp*(1), for the exit status and the environment. The full manual is in %s.\n",
		examples->str, docs);
	return g_string_free(page, FALSE);
}

static bool typeset(const char *scdoc, const char *folder, const char *name, const char *text,
		    GError **error)
{
	g_autofree char *source = g_strdup_printf("%s/%s.scd", folder, name);
	g_autofree char *page = g_strdup_printf("%s/%s.1", folder, name);
	const char *words[] = {
		"/bin/sh", "-c", "\"$0\" <\"$1\" >\"$2\"", scdoc, source, page, NULL
	};
	int status = 0;
	return g_file_set_contents_full(source, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, error) &&
	       g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL,
			    &status, error) &&
	       g_spawn_check_wait_status(status, error) && !g_remove(source);
}

int main(int argc, char **argv)
{
	g_return_val_if_fail(argc == 5, EXIT_USAGE);
	g_autoptr(GError) error = NULL;
	g_autofree char *template = NULL;
	g_autoptr(GString) docs = g_string_new(NULL);
	append_escaped(docs, argv[4]);
	g_mkdir_with_parents(argv[3], 0755);
	bool ok = g_file_get_contents(argv[2], &template, NULL, &error);
	g_autofree char *overview = ok ? overview_page(template, docs->str) : NULL;
	ok = ok && typeset(argv[1], argv[3], "kp", overview, &error);
	for (const struct command *const *command = commands; ok && *command; command++) {
		g_autofree char *name = page_name(*command);
		g_autofree char *text = command_page(*command, docs->str);
		ok = typeset(argv[1], argv[3], name, text, &error);
	}
	if (error)
		g_printerr("kp-manual: %s; see the .scd file left in %s\n", error->message,
			   argv[3]);
	/* For ninja, which goes by the time of the folder. */
	return ok && !g_utime(argv[3], NULL) ? EXIT_OK : EXIT_FAILED;
}
