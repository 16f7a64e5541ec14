/* Two lines: a typed name and a symbol. A name that matches a symbol has that symbol's key. */
#include "elf/qualified_name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 3);
	if (g_strv_length(lines) < 2)
		return 0;
	g_autoptr(qualified_name) typed = qualified_name_parse(lines[0]);
	g_autofree char *key = qualified_name_key(lines[0]);
	g_autofree char *full_key = qualified_name_key(lines[1]);
	if (qualified_name_matches(typed, lines[1]))
		g_assert_cmpstr(key, ==, full_key);
	return 0;
}
