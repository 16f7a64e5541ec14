/* A definition or range that parses prints as text that means the same; any name can be quoted. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/spec_parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Quoting may double a text, which must stay within the limit. */
	g_autofree char *text = g_strndup((const char *)data, MIN(size, SPEC_MOST_BYTES / 4));
	spec_round_trips(text);
	range_round_trips(text);
	if (*text)
		name_round_trips(text);
	return 0;
}
