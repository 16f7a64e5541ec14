#include "elf/kallsyms.h"

#include "base/error.h"
#include "elf/running_kernel.h"

static const char *save(const char *text)
{
	static char path[4096];
	g_snprintf(path, sizeof(path), "%s/kallsyms", g_get_home_dir());
	g_assert_cmpint(g_mkdir_with_parents(g_get_home_dir(), 0700), ==, 0);
	g_assert_true(g_file_set_contents(path, text, -1, NULL));
	return path;
}

static void test_kernel_and_modules_are_apart(void)
{
	const char *path = save("\xef\xbb\xbf"
				"ffffffff81000000 T _text\r\n\r\n"
				"0000000000001000 A cpu_number\r\n"
				"ffffffff81000040 t helper\r\n"
				"ffffffffc0001000 t helper\t[btrfs]\r\n");
	g_autoptr(kallsyms) symbols = kallsyms_read(path, KALLSYMS_ADDRESSES, NULL);
	g_assert_nonnull(symbols);
	const symbol_table *kernel = kallsyms_table(symbols, NULL);
	g_assert_cmpuint(symbol_table_count(kernel), ==, 3);
	g_assert_cmphex(symbol_table_find(kernel, "helper")->address, ==, 0xffffffff81000040);
	g_assert_cmphex(symbol_table_find(kallsyms_table(symbols, "btrfs"), "helper")->address, ==,
			0xffffffffc0001000);
	g_assert_null(kallsyms_table(symbols, "xfs"));
}

static void test_data_listed_as_text(void)
{
	const char *path = save("ffffffff81000040 t helper\n"
				"ffffffff82000000 T _etext\n"
				"ffffffff82400000 T jiffies\n"
				"ffffffff83000000 T _sinittext\n"
				"ffffffff83000040 t setup\n"
				"ffffffff83100000 T _einittext\n"
				"ffffffff83200000 t table\n"
				"ffffffffc0001000 t late\t[btrfs]\n");
	g_autoptr(kallsyms) symbols = kallsyms_read(path, KALLSYMS_ADDRESSES, NULL);
	const symbol_table *kernel = kallsyms_table(symbols, NULL);
	g_assert_cmpint(symbol_table_find(kernel, "helper")->kind, ==, SYMBOL_FUNCTION);
	g_assert_cmpint(symbol_table_find(kernel, "jiffies")->kind, ==, SYMBOL_VARIABLE);
	g_assert_cmpint(symbol_table_find(kernel, "setup")->kind, ==, SYMBOL_FUNCTION);
	g_assert_cmpint(symbol_table_find(kernel, "table")->kind, ==, SYMBOL_VARIABLE);
	g_assert_cmpint(symbol_table_find(kallsyms_table(symbols, "btrfs"), "late")->kind, ==,
			SYMBOL_FUNCTION);
}

static void test_hidden_addresses(void)
{
	const char *path = save("0000000000000000 T _text\n0000000000000000 T schedule\n");
	g_autoptr(GError) error = NULL;
	g_assert_null(kallsyms_read(path, KALLSYMS_ADDRESSES, &error));
	g_assert_true(error_is(error, ERROR_PERMISSION));

	g_autoptr(kallsyms) symbols = kallsyms_read(path, KALLSYMS_NAMES, NULL);
	g_assert_false(kallsyms_has_addresses(symbols));
	g_assert_nonnull(symbol_table_find(kallsyms_table(symbols, NULL), "schedule"));
}

static void test_other_text_is_refused(void)
{
	g_autoptr(GError) error = NULL;
	g_assert_null(kallsyms_read(save("root:x:0:0\n"), KALLSYMS_NAMES, &error));
	g_assert_true(error_is(error, ERROR_BAD_DATA));
}

static void test_module_list(void)
{
	g_autoptr(GArray) modules = running_kernel_parse_modules(
		"xor 24576 1 btrfs, Live 0xffffffffc0411000\nzfs 4096 0 - Live 0x0 (POE)\n");
	g_assert_cmpuint(modules->len, ==, 2);
	const struct loaded_module *first = &g_array_index(modules, struct loaded_module, 0);
	g_assert_cmpstr(first->name, ==, "xor");
	g_assert_cmpuint(first->size, ==, 24576);
	g_assert_cmphex(first->address, ==, 0xffffffffc0411000);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
	g_test_add_func("/kallsyms/kernel-and-modules", test_kernel_and_modules_are_apart);
	g_test_add_func("/kallsyms/hidden-addresses", test_hidden_addresses);
	g_test_add_func("/kallsyms/data-listed-as-text", test_data_listed_as_text);
	g_test_add_func("/kallsyms/other-text", test_other_text_is_refused);
	g_test_add_func("/kallsyms/module-list", test_module_list);
	return g_test_run();
}
