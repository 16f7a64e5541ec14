/* getopt_long rather than GOption, which cannot read the glued values of perf habits (-F99, -x,).
 */
#include <getopt.h>
#include <string.h>

#include "base/error.h"
#include "base/similar.h"
#include "buildid-cache/store.h"
#include "cli/command.h"
#include "cli/perf_names.h"
#include "cli/terminal.h"

enum {
	BARE_WORD = 1,
	FIRST_COMMON = 256,
	FIRST_LONG = 512,
};

enum common_key {
	COMMON_BUILDID_DIR,
	COMMON_NO_PAGER,
	COMMON_HELP,
};

const struct option_spec common_options[] = {
	{ COMMON_BUILDID_DIR, 0, "buildid-dir", "DIR",
	  "Keep the build-id cache in DIR, not ~/.debug" },
	{ COMMON_NO_PAGER, 0, "no-pager", NULL, "Do not page long output" },
	{ COMMON_HELP, 'h', "help", NULL, "Show the options and examples" },
	{ 0 },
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
	for (int i = 0; command->options[i].help; i++) {
		const struct option_spec *spec = &command->options[i];
		struct option entry = { spec->name, value_kind(spec), NULL, FIRST_LONG + i };
		if (spec->letter)
			g_string_append_printf(letters, "%c%.*s", spec->letter, entry.has_arg,
					       "::");
		if (spec->name)
			g_array_append_val(longs, entry);
	}
	for (const struct option_spec *spec = common_options; spec->help; spec++) {
		struct option entry = { spec->name, value_kind(spec), NULL,
					FIRST_COMMON + spec->key };
		g_array_append_val(longs, entry);
	}
}

static const struct option_spec *find_spec(const struct command *command, int code)
{
	if (code >= FIRST_LONG)
		return &command->options[code - FIRST_LONG];
	if (code >= FIRST_COMMON)
		return &common_options[code - FIRST_COMMON];
	for (const struct option_spec *spec = command->options; spec->help; spec++)
		if (spec->letter && spec->letter == code)
			return spec;
	return NULL;
}

static char *long_name(const char *typed)
{
	return g_str_has_prefix(typed, "--") ? g_strndup(typed + 2, strcspn(typed + 2, "=")) : NULL;
}

/* Fails for an option of perf's. Call it only for one that the command does not have. */
static bool check_not_perf(const struct command *command, char letter, const char *name,
			   GError **error)
{
	g_autofree char *forms = perf_option_forms(command->name, letter, name);
	if (!forms)
		return true;
	error_set(error, ERROR_USAGE, "perf's option %s is not supported", forms);
	return error_hint(error, "For what there is instead, see: kp %s --help", command->name);
}

static void refuse_long(const GArray *longs, const char *name, GError **error)
{
	struct similar similar = similar_start(name);
	g_autoptr(GString) completions = g_string_new(NULL);
	for (const struct option *entry = (const void *)longs->data; entry->name; entry++) {
		if (g_str_has_prefix(entry->name, name))
			g_string_append_printf(completions, " --%s", entry->name);
		else
			similar_offer(&similar, entry->name);
	}
	if (completions->len) {
		error_set(error, ERROR_USAGE, "--%s could be any of:%s", name, completions->str);
	} else {
		error_set(error, ERROR_USAGE, "there is no option --%s", name);
		similar_hint(&similar, "--", error);
	}
}

static bool refuse_option(const struct command *command, const GArray *longs, int code,
			  const char *typed, GError **error)
{
	const struct option_spec *known = find_spec(command, optopt);
	g_autofree char *name = long_name(typed);
	bool exact = known && (!name || !g_strcmp0(name, known->name));
	if (!exact && !check_not_perf(command, (char)optopt, name, error))
		return false;
	if (code == ':' && known)
		error_set(error, ERROR_USAGE, "%s needs a value: %s", typed, known->value);
	else if (known)
		error_set(error, ERROR_USAGE, "--%s takes no value", known->name);
	else if (name)
		refuse_long(longs, name, error);
	else
		error_set(error, ERROR_USAGE, "there is no option -%c", optopt);
	return error_hint(error, "See: kp %s --help", command->name);
}

static bool apply_common(enum common_key key, const char *value, GError **error)
{
	if (key == COMMON_NO_PAGER)
		terminal_forbid_pager();
	if (key != COMMON_BUILDID_DIR)
		return true;
	if (!value || !*value)
		return error_set(error, ERROR_USAGE, "--buildid-dir needs a value: DIR");
	store_set_root(value);
	return true;
}

bool common_options_take(char ***words, GError **error)
{
	while (**words) {
		g_autofree char *name = long_name(**words);
		const struct option_spec *spec = common_options;
		while (spec->help && g_strcmp0(spec->name, name))
			spec++;
		const char *equals = strchr(**words, '=');
		if (!spec->help || spec->key == COMMON_HELP || (equals && !spec->value))
			break;
		const char *value = equals ? equals + 1 : spec->value ? *++*words : NULL;
		if (!apply_common(spec->key, value, error))
			return false;
		++*words;
	}
	return true;
}

static void add_bare_word(struct arguments *arguments, const struct command *command, char *word)
{
	const struct option_spec *spec = command->options;
	while (spec->help && !(spec->flags & OPTION_TAKES_WORDS))
		spec++;
	if (spec->help)
		g_array_append_val(arguments->options, ((struct given_option){ spec->key, word }));
	else
		g_ptr_array_add(arguments->words, word);
}

bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
		     char **argv, GError **error)
{
	g_autoptr(GString) letters = g_string_new(NULL);
	g_autoptr(GArray) longs = g_array_new(TRUE, TRUE, sizeof(struct option));
	build_getopt_tables(command, letters, longs);
	arguments->options = g_array_new(FALSE, FALSE, sizeof(struct given_option));
	arguments->words = g_ptr_array_new_null_terminated(1, NULL, TRUE);

	for (optind = 0;;) {
		const char *typed = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, letters->str, (void *)longs->data, NULL);
		if (code == -1)
			break;
		const struct option_spec *spec = find_spec(command, code);
		g_autofree char *name = long_name(typed);
		if (code == BARE_WORD) {
			add_bare_word(arguments, command, optarg);
		} else if (code == 'h' || spec == &common_options[COMMON_HELP]) {
			arguments->help = true;
		} else if (!spec) {
			return refuse_option(command, longs, code, typed, error);
		} else if (name && g_strcmp0(name, spec->name) &&
			   !check_not_perf(command, 0, name, error)) {
			return false; /* One of perf's is no abbreviation of one of kp's. */
		} else if (code >= FIRST_COMMON && code < FIRST_LONG) {
			if (!apply_common(spec->key, optarg, error))
				return false;
		} else {
			struct given_option given = { spec->key, optarg };
			if (spec->value && !optarg && !(spec->flags & OPTION_VALUE_GLUED) &&
			    optind < argc && argv[optind][0] != '-')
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

const struct option_spec *option_find(const struct option_spec *specs, int key)
{
	while (specs->key != key)
		specs++;
	return specs;
}

const char *option_name(const struct option_spec *specs, int key)
{
	return option_find(specs, key)->name;
}

char *option_forms(const struct option_spec *spec)
{
	GString *forms = g_string_new(NULL);
	if (spec->letter)
		g_string_append_printf(forms, "-%c%s", spec->letter, spec->name ? ", " : "");
	if (spec->name)
		g_string_append_printf(forms, "--%s", spec->name);
	if (spec->value && spec->flags & OPTION_VALUE_OPTIONAL)
		g_string_append_printf(forms, " [%s]", spec->value);
	else if (spec->value)
		g_string_append_printf(forms, " %s", spec->value);
	return g_string_free(forms, FALSE);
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
