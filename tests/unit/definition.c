#include <string.h>

#include "base/error.h"
#include "tracefs/check.h"
#include "tracefs/name.h"

static void test_reads_what_the_kernel_lists(void)
{
	static const char *const examples[][2] = {
		{ "p:g/e vfs_read n=%dx:u64", "p:g/e vfs_read+0 n=%dx:u64" },
		{ "r10:g/e btrfs:f+0x10 arg1=$retval\n", "r10:g/e btrfs:f+16 arg1=$retval" },
		{ "p:e f%return # why", "r:kprobes/e f+0" },
		{ "p:g/e 0x00000000deadbeef", "p:g/e 0xdeadbeef" },
		{ "p:g/e /a:b:0x0000000000001139(0x4010)", "p:g/e /a:b:0x1139(0x4010)" },
		{ "p:g/e", NULL },
		{ "-:g/e f", NULL },
		{ "p:g/e /bin/sh", NULL },
		{ "p:g/e f n=", NULL },
		{ "p:g/e f\np:g/other f", NULL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autoptr(probe_def) def = probe_def_parse(examples[i][0], NULL);
		g_autofree char *line = def ? probe_def_format(def) : NULL;
		g_assert_cmpstr(line, ==, examples[i][1]);
	}
}

static char *random_bytes(GRand *random, const char *start)
{
	static const char awkward[] = " \n\t#;:\\040(%/\033\xa0";
	GString *text = g_string_new(start);
	for (int left = g_rand_int_range(random, 0, 90); left; left--)
		g_string_append_c(text, g_rand_boolean(random)
						? awkward[g_rand_int(random) % strlen(awkward)]
						: (char)g_rand_int_range(random, 1, 256));
	return g_string_free(text, FALSE);
}

static void test_any_path_and_name_round_trips(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct tracefs_features features = tracefs_features_default("x86_64");
	for (int i = 0; i < 5000; i++) {
		g_autofree char *text = random_bytes(random, "");
		g_autoptr(probe_def) def = probe_def_new(PROBE_USER);
		def->is_return = g_rand_boolean(random);
		def->group = name_make(NAME_GROUP, text, NULL);
		def->event = name_make(NAME_EVENT, text, "__return");
		def->place.path = random_bytes(random, "/");
		def->place.offset = (uint64_t)g_rand_int(random) << (i % 33);
		def->place.ref_counter = i % 3 * 2;
		g_autofree char *name = name_make(NAME_ARGUMENT, text, NULL);
		probe_def_add_argument(def, name, "+8(%di)", i % 2 ? "s32" : NULL);
		g_assert_true(probe_def_check(def, &features, NULL));

		g_autofree char *line = probe_def_format(def);
		g_assert_null(strpbrk(line, "\n\t\r#;\033\xa0"));
		g_autoptr(probe_def) again = probe_def_parse(line, NULL);
		g_assert_cmpstr(again->group, ==, def->group);
		g_assert_cmpstr(again->event, ==, def->event);
		g_assert_cmpstr(again->place.path, ==, def->place.path);
		g_assert_cmpuint(again->place.offset, ==, def->place.offset);
		g_assert_cmpuint(again->place.ref_counter, ==, def->place.ref_counter);
		g_assert_true(probe_def_can_share_event(def, again));
	}
}

static void test_names(void)
{
	static const char *const examples[][2] = {
		{ "_x", "_x" }, { "ns::f(int)", "ns_f_int" },	 { "9p", "_9p" },
		{ "+", "arg" }, { "common_pid", "common_pid_" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autofree char *name = name_make(NAME_ARGUMENT, examples[i][0], NULL);
		g_assert_cmpstr(name, ==, examples[i][1]);
	}
	g_autofree char *text = g_strnfill(100, 'a');
	g_autofree char *one = name_make(NAME_EVENT, text, "__return");
	g_autofree char *other = name_make(NAME_EVENT, text + 1, "__return");
	g_assert_cmpuint(strlen(one), ==, 63);
	g_assert_true(g_str_has_suffix(one, "__return"));
	g_assert_cmpstr(one, !=, other);
}

static void test_refusals_give_the_reason(void)
{
	static const char *const examples[][2] = {
		{ "p:g/e f %rdi", "Write %di." },
		{ "p:g/e f %di:string", "+0(FETCH):string" },
		{ "p:g/e f %di:char", "Linux 6.3" },
		{ "p:g/e f arg2=%di %si", "named 'arg2'" },
		{ "p:g/e /a:0 @jiffies", "only kernel symbols" },
		{ "p:g/e /a:0(3)", "not aligned" },
		{ "p:g/e f\\012p:x", "cannot be written" },
		{ "p:g/enable f", "for itself" },
	};
	struct tracefs_features features = tracefs_features_default("x86_64");
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(probe_def) def = probe_def_parse(examples[i][0], NULL);
		g_assert_false(probe_def_check(def, &features, &error));
		if (!strstr(error->message, examples[i][1]))
			g_error("%s gave: %s", examples[i][0], error->message);
	}
}

/* Only the words that tell the two apart, as the README of each kernel has them. */
static const char readme_6_12[] =
	"$retval, $comm, $arg<N>,\n<argname> +|-[u]<offset>(<fetcharg>), \\imm-value\nx8/16/32/64, symstr, %pd/%pD, <array-size>";
static const char readme_7_3_adds[] =
	"$arg<N>, $current\nthis_cpu_read(<fetcharg>), this_cpu_ptr(<fetcharg>)\n";

static void check_line(const char *line, const char *readme, const char *refusal)
{
	struct tracefs_features features = tracefs_features_parse(readme);
	g_autoptr(GError) error = NULL;
	g_autoptr(probe_def) def = probe_def_parse(line, NULL);
	bool is_taken = probe_def_check(def, &features, &error);
	if (refusal ? is_taken || !strstr(error->message, refusal) : !is_taken)
		g_error("%s gave: %s", line, is_taken ? "no error" : error->message);
}

/* Linux 7.3 takes just those that have no reason beside them. */
static void test_current_and_per_cpu(void)
{
	static const char *const examples[][2] = {
		{ "p:g/e f $current", NULL },
		{ "p:g/e f +8(+16($current)):string", NULL },
		{ "p:g/e f $current->mm->total_vm", NULL },
		{ "p:g/e f this_cpu_read(@cpu_number):u32", NULL },
		{ "p:g/e f this_cpu_read(@runqueues+8):u8[4]", NULL },
		{ "p:g/e f this_cpu_ptr(@runqueues)", NULL },
		{ "p:g/e f this_cpu_ptr(@runqueues):%pd", NULL },
		{ "p:g/e f +4(this_cpu_ptr(+8($arg1))):string", NULL },
		{ "p:g/e f $current:string", "must be in memory" },
		{ "p:g/e f $current:symstr", "symstr needs" },
		{ "p:g/e f $currently", "left over" },
		{ "p:g/e f this_cpu_ptr(@runqueues):string", "must be in memory" },
		{ "p:g/e f this_cpu_ptr(+8($arg1)):u8[2]", "must be in memory" },
		{ "p:g/e f this_cpu_ptr($comm)", "not an address" },
		{ "p:g/e f this_cpu_read(@runqueues", ") is missing" },
		{ "p:g/e /bin/true:0 $current", "only in kernel probes" },
		{ "p:g/e /bin/true:0 this_cpu_read($stack)", "only in kernel probes" },
	};
	g_autofree char *readme_7_3 = g_strconcat(readme_6_12, readme_7_3_adds, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		check_line(examples[i][0], readme_7_3, examples[i][1]);
		if (!examples[i][1])
			check_line(examples[i][0], readme_6_12, "Linux 7.3");
	}
}

static void test_bootconfig_joins_the_sites_of_an_event(void)
{
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	g_ptr_array_add(defs, probe_def_parse("p:g/a f+1 n=%di", NULL));
	g_ptr_array_add(defs, probe_def_parse("r:g/b f", NULL));
	g_ptr_array_add(defs, probe_def_parse("p:g/a f+2 n=%si", NULL));
	g_autofree char *text = probe_defs_format_bootconfig(defs, NULL);
	g_assert_cmpstr(text, ==,
			"ftrace.event.kprobes.a.probes = 'f+1 n=%di', 'f+2 n=%si'\n"
			"ftrace.event.kprobes.b.probes = 'f+0%return'\n");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/definition/parse", test_reads_what_the_kernel_lists);
	g_test_add_func("/definition/round-trip", test_any_path_and_name_round_trips);
	g_test_add_func("/definition/names", test_names);
	g_test_add_func("/definition/refusals", test_refusals_give_the_reason);
	g_test_add_func("/definition/current-and-per-cpu", test_current_and_per_cpu);
	g_test_add_func("/definition/bootconfig", test_bootconfig_joins_the_sites_of_an_event);
	return g_test_run();
}
