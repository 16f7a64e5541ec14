#include "perfdata/host.h"

#include <stdlib.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cpu_list.h"
#include "config.h"
#include "perfdata/encode.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

/* NULL if the file cannot be read, as for a CPU that is offline. */
static char *read_line(const char *path)
{
	char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

static char *read_topology(unsigned cpu, const char *name)
{
	g_autofree char *path = g_strdup_printf(CPU_FOLDER "/cpu%u/topology/%s", cpu, name);
	return read_line(path);
}

static void encode_topology_id(GByteArray *out, unsigned cpu, const char *name)
{
	g_autofree char *text = read_topology(cpu, name);
	encode_u32(out, text ? (uint32_t)strtol(text, NULL, 10) : UINT32_MAX);
}

static void encode_siblings(GByteArray *out, unsigned cpus, const char *name)
{
	g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func(g_free);
	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		g_autofree char *list = read_topology(cpu, name);
		if (list && !g_ptr_array_find_with_equal_func(lists, list, g_str_equal, NULL))
			g_ptr_array_add(lists, g_steal_pointer(&list));
	}
	encode_list(out, (char **)lists->pdata, lists->len);
}

/* One more than the highest CPU that is present. */
static unsigned count_cpus(void)
{
	g_autofree char *text = read_line(CPU_FOLDER "/present");
	g_autoptr(GArray) present = text ? cpu_list_parse(text, NULL) : NULL;
	return present && present->len ? (unsigned)g_array_index(present, int, present->len - 1) + 1
				       : 0;
}

static void describe_cpus(perf_writer *writer)
{
	unsigned cpus = count_cpus();
	GByteArray *out = perf_writer_add_feature(writer, PERF_FEATURE_NRCPUS);
	encode_u32(out, cpus);
	encode_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));

	out = perf_writer_add_feature(writer, PERF_FEATURE_CPU_TOPOLOGY);
	encode_siblings(out, cpus, "core_siblings_list");
	encode_siblings(out, cpus, "thread_siblings_list");
	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		encode_topology_id(out, cpu, "core_id");
		encode_topology_id(out, cpu, "physical_package_id");
	}
	encode_siblings(out, cpus, "die_cpus_list");
	for (unsigned cpu = 0; cpu < cpus; cpu++)
		encode_topology_id(out, cpu, "die_id");
}

void host_describe(perf_writer *writer, char *const *argv)
{
	struct utsname host = { 0 };
	uname(&host);
	encode_string(perf_writer_add_feature(writer, PERF_FEATURE_HOSTNAME), host.nodename);
	encode_string(perf_writer_add_feature(writer, PERF_FEATURE_OSRELEASE), host.release);
	encode_string(perf_writer_add_feature(writer, PERF_FEATURE_ARCH), host.machine);
	encode_string(perf_writer_add_feature(writer, PERF_FEATURE_VERSION), "kp " KP_VERSION);
	encode_list(perf_writer_add_feature(writer, PERF_FEATURE_CMDLINE), argv,
		    g_strv_length((char **)argv));

	struct sysinfo memory = { 0 };
	sysinfo(&memory);
	encode_u64(perf_writer_add_feature(writer, PERF_FEATURE_TOTAL_MEM),
		   (uint64_t)memory.totalram * memory.mem_unit / 1024);
	describe_cpus(writer);
}
