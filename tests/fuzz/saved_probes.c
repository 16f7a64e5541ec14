/* perf's `probes` file survives a rewrite, and a request is found again by its header. */
#include "buildid-cache/probes_file.h"
#include "probe/saved/header.h"
#include "tests/fuzz/fuzz.h"

static void check_record(const struct probes_record *record)
{
	g_autofree char *key = saved_header_key_of_text(record->header);
	g_autofree char *again = saved_header_key_of_text(key);
	g_assert_cmpstr(key, ==, again);
	for (guint i = 0; i < record->lines->len; i++) {
		g_autoptr(probe_def) def = probe_def_parse(record->lines->pdata[i], NULL);
		g_autofree char *line = def ? probe_def_format(def) : NULL;
		g_assert_true(!line || !strchr(line, '\n'));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) records = probes_file_parse("input", (const char *)data, size, &error);
	g_assert_true(!records != !error);
	if (!records)
		return 0;

	g_autofree char *printed = probes_file_format(records);
	g_autoptr(GPtrArray) again = probes_file_parse("printed", printed, strlen(printed), &error);
	g_assert_no_error(error);
	g_autofree char *twice = probes_file_format(again);
	g_assert_cmpstr(printed, ==, twice);
	for (guint i = 0; i < records->len; i++)
		check_record(records->pdata[i]);
	return 0;
}
