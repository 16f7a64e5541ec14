/* The input stands for each small file that kp reads of a system, which may be a container. */
#include "buildid-cache/hunt.h"
#include "buildid-cache/module_list.h"
#include "buildid-cache/store.h"
#include "elf/kallsyms.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

static char *root;
static char *input;

static void make_root(void)
{
	static const char *const names[] = { "etc/ld.so.cache", "lib/modules/1/modules.dep",
					     "lib/modules/1/modules.builtin" };
	root = g_mkdtemp(g_build_filename(g_get_home_dir(), "root-XXXXXX", NULL));
	input = g_build_filename(root, "input", NULL);
	g_assert_true(g_file_set_contents(input, "", 0, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(root, names[i], NULL);
		g_autofree char *folder = g_path_get_dirname(path);
		g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
		g_assert_no_errno(link(input, path));
	}
	g_setenv("PERF_CONFIG", input, TRUE);
}

static void read_symbols(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(kallsyms) symbols = kallsyms_read(input, KALLSYMS_NAMES, &error);
	g_assert_true(!symbols != !error);
	uint64_t address;
	kallsyms_find(input, "_text", &address, NULL);
	if (!symbols)
		return;
	kallsyms_table(symbols, NULL);
	const GPtrArray *modules = kallsyms_modules(symbols);
	for (guint i = 0; i < modules->len; i++)
		g_assert_nonnull(kallsyms_table(symbols, modules->pdata[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!root)
		make_root();
	/* In place, as the other names are links to it. */
	g_assert_true(g_file_set_contents_full(input, size ? (const char *)data : "", (gssize)size,
					       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	read_symbols();
	g_free(library_find(root, NULL, "libc", NULL));
	g_free(module_list_find(root, "1", "dm_crypt"));
	g_hash_table_unref(module_list_paths(root, "1"));
	g_autoptr(GError) error = NULL;
	module_list_explain(root, "1", "btrfs", &error);
	g_assert_nonnull(error);
	store_set_root(NULL);
	g_assert_true(g_path_is_absolute(store_root()));
	return 0;
}
