/* getopt_long rather than GOption, which cannot read the glued values of perf habits (-F99, -x,).
 */
#include <getopt.h>
#include <string.h>

#include "base/error.h"
#include "base/similar.h"
#include "cli/command.h"

enum {
	BARE_WORD = 1,
	LONG_HELP = 256,
	FIRST_LONG
};

static int value_kind(const struct option_spec *spec)
{
	if (!spec->value)
		return no_argument;
	return spec->flags & OPTION_VALUE_OPTIONAL ? optional_argument : required_argument;
}

static void build_getopt_tables(const struct command *command, GString *letters, GArray *longs)
{
	g_string_append(letters, command->takes_workload ? "+:h" : "-:h");
	g_array_append_val(longs, ((struct option){ "help", no_argument, NULL, LONG_HELP }));
	for (int i = 0; command->options[i].help; i++) {
		const struct option_spec *spec = &command->options[i];
		struct option entry = { spec->name, value_kind(spec), NULL, FIRST_LONG + i };
		if (spec->letter)
			g_string_append_printf(letters, "%c%.*s", spec->letter, entry.has_arg,
					       "::");
		if (spec->name)
			g_array_append_val(longs, entry);
	}
}

static const struct option_spec *find_spec(const struct command *command, int code)
{
	if (code >= FIRST_LONG)
		return &command->options[code - FIRST_LONG];
	for (const struct option_spec *spec = command->options; spec->help; spec++)
		if (spec->letter && spec->letter == code)
			return spec;
	return NULL;
}

static bool refuse_option(const struct command *command, int code, const char *typed,
			  GError **error)
{
	const struct option_spec *known = find_spec(command, optopt);
	if (code == ':' && known) {
		error_set(error, ERROR_USAGE, "%s needs a value: %s", typed, known->value);
	} else if (known) {
		error_set(error, ERROR_USAGE, "--%s takes no value", known->name);
	} else if (optopt && optopt < LONG_HELP) {
		error_set(error, ERROR_USAGE, "there is no option -%c", optopt);
	} else {
		g_autofree char *name = g_strndup(typed + 2, strcspn(typed + 2, "="));
		struct similar similar = similar_start(name);
		g_autoptr(GString) completions = g_string_new(NULL);
		for (const struct option_spec *spec = command->options; spec->help; spec++) {
			if (spec->name && g_str_has_prefix(spec->name, name))
				g_string_append_printf(completions, " --%s", spec->name);
			else if (spec->name)
				similar_offer(&similar, spec->name);
		}
		if (completions->len) {
			error_set(error, ERROR_USAGE, "--%s could be any of:%s", name,
				  completions->str);
		} else {
			error_set(error, ERROR_USAGE, "there is no option --%s", name);
			similar_hint(&similar, "--", error);
		}
	}
	return error_hint(error, "See: kp %s --help", command->name);
}

bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
		     char **argv, GError **error)
{
	g_autoptr(GString) letters = g_string_new(NULL);
	g_autoptr(GArray) longs = g_array_new(TRUE, TRUE, sizeof(struct option));
	build_getopt_tables(command, letters, longs);
	arguments->options = g_array_new(FALSE, FALSE, sizeof(struct given_option));
	arguments->words = g_ptr_array_new_null_terminated(1, NULL, TRUE);

	optind = 0;
	int code;
	while ((code = getopt_long(argc, argv, letters->str, (void *)longs->data, NULL)) != -1) {
		const struct option_spec *spec = find_spec(command, code);
		if (code == BARE_WORD) {
			g_ptr_array_add(arguments->words, optarg);
		} else if (code == 'h' || code == LONG_HELP) {
			arguments->help = true;
		} else if (!spec) {
			return refuse_option(command, code, argv[optind - 1], error);
		} else {
			struct given_option given = { spec->key, optarg };
			if (spec->value && !optarg && optind < argc && argv[optind][0] != '-')
				given.value = argv[optind++];
			g_array_append_val(arguments->options, given);
		}
	}
	for (int i = optind; i < argc; i++)
		g_ptr_array_add(arguments->words, argv[i]);
	return true;
}

void arguments_clear(struct arguments *arguments)
{
	g_clear_pointer(&arguments->options, g_array_unref);
	g_clear_pointer(&arguments->words, g_ptr_array_unref);
}

bool option_number(const char *name, const char *value, guint64 least, guint64 most,
		   guint64 *number, GError **error)
{
	if (g_ascii_string_to_unsigned(value, 10, least, most, number, NULL))
		return true;
	return error_set(error, ERROR_USAGE,
			 "%s takes a number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
			 ", not '%s'",
			 name, least, most, value);
}
