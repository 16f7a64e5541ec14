/* What --time takes, on a sound recording. */
#include "capture/selection.h"
#include "tests/fuzz/fuzz.h"

static recording *input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!input)
		input = recording_open(TESTS_FOLDER "/fuzz/corpus/recording/file", NULL);
	g_assert_cmpuint(recording_info(input)->last_time, >, 0);
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GError) error = NULL;
	struct selection selection = { .time = text ? text : "" };
	bool is_bound = selection_bind(&selection, input, &error);
	g_assert_true(is_bound == !error);
	selection_clear(&selection);
	return 0;
}
