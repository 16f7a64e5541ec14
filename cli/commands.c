#include "cli/commands.h"

#include "base/error.h"
#include "base/similar.h"
#include "cli/perf_names.h"

extern const struct command annotate_command;
extern const struct command buildid_cache_command;
extern const struct command buildid_list_command;
extern const struct command list_command;
extern const struct command probe_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command stat_command;
extern const struct command stat_record_command;
extern const struct command stat_report_command;
extern const struct command trace_command;
extern const struct command test_command;
extern const struct command test_list_command;
extern const struct command why_command;

const struct command *const commands[] = {
	&probe_command,	       &trace_command,	     &why_command,	   &list_command,
	&record_command,       &report_command,	     &script_command,	   &annotate_command,
	&stat_command,	       &stat_record_command, &stat_report_command, &buildid_cache_command,
	&buildid_list_command, &test_command,	     &test_list_command,   NULL,
};

static const struct command *command_named(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (g_str_equal((*command)->name, name))
			return *command;
	return NULL;
}

static void refuse_option(const char *typed, GError **error)
{
	g_autofree char *name = g_strndup(typed, strcspn(typed, "="));
	if (perf_has_global_option(name)) {
		error_set(error, ERROR_USAGE, "perf's option %s is not supported", name);
		return;
	}
	error_set(error, ERROR_USAGE, "there is no option %s before a command", name);
	struct similar similar = similar_start(name + strspn(name, "-"));
	for (const struct option_spec *spec = common_options; spec->help; spec++)
		similar_offer(&similar, spec->name);
	similar_offer(&similar, "version");
	similar_hint(&similar, "--", error);
}

const struct command *command_find(char ***words, GError **error)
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
	similar_offer(&similar, "help");
	similar_offer(&similar, "version");
	if (perf_has_command(first)) {
		error_set(error, ERROR_USAGE, "perf's command '%s' is not supported", first);
	} else if (*first == '-') {
		refuse_option(first, error);
	} else {
		error_set(error, ERROR_USAGE, "there is no command '%s'", first);
		similar_hint(&similar, "kp ", error);
	}
	error_hint(error, "See: kp help");
	return NULL;
}
