/* A tracefs line that parses prints as one command, and as the same one if it passes the checks. */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tracefs/check.h"
#include "tracefs/name.h"

static void check_one_command(const probe_def *def, const char *line)
{
	guint blanks = 0;
	for (const char *at = line; *at; at++) {
		g_assert_false(g_ascii_iscntrl(*at) || strchr("#;\xa0", *at));
		blanks += *at == ' ';
	}
	g_assert_cmpuint(blanks, ==, 1 + def->arguments->len);
}

static void check_round_trip(const probe_def *def, const char *line)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(probe_def) again = probe_def_parse(line, &error);
	g_assert_no_error(error);
	g_autofree char *printed = probe_def_format(again);
	g_assert_cmpstr(printed, ==, line);
	g_assert_cmpuint(strlen(line), <=, PROBE_MOST_LINE_BYTES);
	g_assert_true(probe_def_can_share_event(def, again));
	g_assert_cmpstr(def->place.path, ==, again->place.path);
	g_assert_cmpstr(def->place.symbol, ==, again->place.symbol);
	g_assert_cmpuint(def->place.offset, ==, again->place.offset);
}

static void check_names(const char *text)
{
	for (enum name_kind kind = NAME_GROUP; kind <= NAME_ARGUMENT; kind++) {
		g_autofree char *name = name_make(kind, text, strchr(text, '|'));
		g_assert_true(name_check(kind, name, NULL));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	check_names(text);
	g_autoptr(GError) error = NULL;
	g_autoptr(probe_def) def = probe_def_parse(text, &error);
	g_assert_true(!def != !error);
	if (!def)
		return 0;
	g_autofree char *line = probe_def_format(def);
	check_one_command(def, line);
	struct tracefs_features features = tracefs_features_all("x86_64");
	if (probe_def_check(def, &features, &error))
		check_round_trip(def, line);
	else
		g_assert_nonnull(error);
	return 0;
}
