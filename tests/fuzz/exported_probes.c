/* An export that parses is printed as one that parses to the same. */
#include "probe/saved/export.h"
#include "probe/saved/header.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) probes = export_parse("input", (const char *)data, size, &error);
	g_assert_true(!probes != !error);
	if (!probes)
		return 0;

	g_autofree char *printed = export_format(probes);
	g_autoptr(GPtrArray) again = export_parse("printed", printed, strlen(printed), &error);
	g_assert_no_error(error);
	g_autofree char *twice = export_format(again);
	g_assert_cmpstr(printed, ==, twice);
	for (guint i = 0; i < probes->len; i++) {
		g_autofree char *header = saved_header_for_perf(probes->pdata[i]);
		g_assert_true(!header || !strpbrk(header, "\r\n"));
	}
	return 0;
}
