#include "cli/complete/completion.h"

#include <string.h>

void completion_offer(struct completion *state, const char *name, const char *meaning)
{
	if (!g_str_has_prefix(name, state->typed))
		return;
	/* Names come from files, and what is added must mean nothing to a shell. */
	const char *rest = name + strlen(state->typed);
	for (const char *at = rest; *at; at++)
		if (!g_ascii_isalnum(*at) && !strchr("_-.:%=+@/", *at))
			return;
	g_ptr_array_add(state->lines, g_strconcat(rest, meaning ? "\t" : NULL, meaning, NULL));
}

void completion_skip(struct completion *state, const char *separators)
{
	for (const char *at = state->typed; *at; at++)
		if (strchr(separators, *at))
			state->typed = at + 1;
}

const struct option_spec *completion_spec(const struct completion *state, int key)
{
	const struct option_spec *spec = state->command->options;
	while (spec->help && spec->key != key)
		spec++;
	return spec;
}

const char *completion_option(const struct completion *state, const char *name)
{
	const GArray *options = state->arguments.options;
	for (guint i = options->len; i-- > 0;) {
		struct given_option given = g_array_index(options, struct given_option, i);
		if (!g_strcmp0(completion_spec(state, given.key)->name, name))
			return given.value ? given.value : "";
	}
	return NULL;
}
