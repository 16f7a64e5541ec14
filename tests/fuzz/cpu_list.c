/* A CPU list that parses is printed as text that parses to the same CPUs. */
#include "base/cpu_list.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) cpus = cpu_list_parse(text, &error);
	if (!cpus)
		return 0;

	g_autofree char *printed = cpu_list_format(cpus);
	g_autoptr(GArray) again = cpu_list_parse(printed, &error);
	g_assert_no_error(error);
	g_assert_cmpmem(cpus->data, cpus->len * sizeof(int), again->data, again->len * sizeof(int));
	return 0;
}
