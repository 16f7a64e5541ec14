#include "events/site_condition.h"

#include <inttypes.h>

#define BITS_FIELD "kp__bits"
#define TEST_FIELD "kp__test"

void site_condition_add(probe_def *def, const struct condition *condition)
{
	g_autofree char *bits = condition->reg ? g_strconcat("%", condition->reg, NULL)
					       : g_strdup_printf("\\%u", condition->repeat);
	g_autofree char *test = g_strdup_printf("\\%" PRIu32, condition->test);
	probe_def_add_argument(def, BITS_FIELD, bits, "x64");
	probe_def_add_argument(def, TEST_FIELD, test, "u32");
}

struct condition site_condition_of(const probe_def *def)
{
	struct condition condition = { 0 };
	for (guint i = 0; i < def->arguments->len; i++) {
		const struct fetch_argument *argument = probe_def_argument(def, i);
		if (!g_strcmp0(argument->name, BITS_FIELD) && *argument->fetch == '%')
			condition.reg = argument->fetch + 1;
		if (!g_strcmp0(argument->name, TEST_FIELD) && *argument->fetch == '\\')
			condition.test = (uint32_t)g_ascii_strtoull(argument->fetch + 1, NULL, 0);
	}
	return condition.reg ? condition : (struct condition){ 0 };
}

bool site_condition_is_field(const char *name)
{
	return !g_strcmp0(name, BITS_FIELD) || !g_strcmp0(name, TEST_FIELD);
}

bool site_conditions_in_format(const char *format)
{
	return strstr(format, " " BITS_FIELD ";") && strstr(format, " " TEST_FIELD ";");
}

char *site_conditions_hide(const char *format)
{
#define EITHER "(" BITS_FIELD "|" TEST_FIELD ")"
	g_autoptr(GRegex) mentions =
		g_regex_new("^\tfield:\\w+ " EITHER ";.*\n| " EITHER "=[0-9x]*%\\w+|, REC->" EITHER,
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	return g_regex_replace_literal(mentions, format, -1, 0, "", 0, NULL);
}

/* One case of @test: each of its parts is zero, or is not. */
static void append_case(GString *filter, uint32_t test, unsigned which)
{
	for (unsigned i = 0; i < BIT_TEST_PARTS && bit_test_mask(test, i); i++)
		g_string_append_printf(filter, "%s%s(" BITS_FIELD " & 0x%llx)", i ? " && " : "",
				       which >> i & 1 ? "" : "!", bit_test_mask(test, i));
}

static void append_test(GString *filter, uint32_t test)
{
	unsigned cases = 1;
	for (unsigned i = 0; i < BIT_TEST_PARTS && bit_test_mask(test, i); i++)
		cases *= 2;
	g_string_append_printf(filter, " || (" TEST_FIELD " == %" PRIu32 " && (", test);
	const char *between = "";
	for (unsigned which = 0; which < cases; which++) {
		if (test >> which & 1)
			continue;
		g_string_append(filter, between);
		append_case(filter, test, which);
		between = " || ";
	}
	g_string_append(filter, "))");
}

char *site_conditions_filter(const GPtrArray *defs)
{
	GString *filter = g_string_new(TEST_FIELD " == 0");
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < defs->len; i++) {
		uint32_t test = site_condition_of(defs->pdata[i]).test;
		if (test && g_hash_table_add(seen, GUINT_TO_POINTER(test)))
			append_test(filter, test);
	}
	return g_string_free(filter, FALSE);
}
