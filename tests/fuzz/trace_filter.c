/* A filter that parses can be run, and its negation gives the opposite answer. */
#include "capture/traced_filter.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct traced_value values[] = {
		{ "ret", TRACED_SIGNED, .number = (uint64_t)-2, .label = "ENOENT" },
		{ "size", TRACED_UNSIGNED, .number = UINT64_MAX },
		{ "ratio", TRACED_FLOAT, .real = 0.5 },
		{ "name", TRACED_TEXT, .text = { (const uint8_t *)"main.c", 6 } },
		{ "gone", TRACED_FAULT },
	};
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autoptr(GError) error = NULL;
	g_autoptr(traced_filter) parsed = traced_filter_new(text, &error);
	g_assert_true(!parsed != !error);
	if (!parsed)
		return 0;

	g_autofree char *negated = g_strconcat("!(", text, ")", NULL);
	g_autoptr(traced_filter) opposite = traced_filter_new(negated, NULL);
	bool matches = traced_filter_match(parsed, values, G_N_ELEMENTS(values));
	g_assert_true(!opposite ||
		      traced_filter_match(opposite, values, G_N_ELEMENTS(values)) != matches);
	return 0;
}
