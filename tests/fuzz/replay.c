/* Stands in for libFuzzer in ordinary builds: gives the target each file that is named. */
#include <glib.h>

#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		g_autoptr(GError) error = NULL;
		g_autofree char *contents = NULL;
		gsize size;

		if (!g_file_get_contents(argv[i], &contents, &size, &error)) {
			g_printerr("%s\n", error->message);
			return 1;
		}
		/* Without the NUL that GLib appends, so that ASan sees a read past the end. */
		g_autofree uint8_t *data = g_memdup2(contents, MAX(size, 1));
		LLVMFuzzerTestOneInput(data, size);
	}
	return 0;
}
