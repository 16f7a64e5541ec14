#include "report/header.h"

#include <inttypes.h>

#include "base/text.h"

G_GNUC_PRINTF(2, 3)
static void comment(GString *out, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = text_vformat(format, args);
	va_end(args);
	g_string_append_printf(out, "# %s\n", text);
}

static void print_text(GString *out, const char *label, const char *text)
{
	if (text)
		comment(out, "%s : %s", label, text);
}

static void print_machine(const struct recording_info *info, GString *out)
{
	print_text(out, "hostname", info->hostname);
	print_text(out, "os release", info->release);
	print_text(out, "perf version", info->version);
	print_text(out, "arch", info->arch);
	if (info->cpus_available) {
		comment(out, "nrcpus online : %u", info->cpus_online);
		comment(out, "nrcpus avail : %u", info->cpus_available);
	}
	print_text(out, "cpudesc", info->cpu_description);
	print_text(out, "cpuid", info->cpu_id);
	if (info->memory_kb)
		comment(out, "total memory : %" PRIu64 " kB", info->memory_kb);
	g_autoptr(GString) command = g_string_new(NULL);
	for (guint i = 0; i < info->command_line->len; i++)
		g_string_append_printf(command, "%s ", (const char *)info->command_line->pdata[i]);
	print_text(out, "cmdline", command->len ? command->str : NULL);
}

static void print_event(const struct recorded_event *event, GString *out)
{
	g_auto(GStrv) names = g_strsplit(
		"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
		"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
		"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT",
		" ", 0);
	g_autoptr(GString) sampled = g_string_new(NULL);
	g_autoptr(GString) ids = g_string_new(NULL);
	const struct perf_event_attr *attr = &event->attr;
	for (unsigned bit = 0; names[bit]; bit++)
		if (attr->sample_type >> bit & 1)
			g_string_append_printf(sampled, "%s%s", sampled->len ? "|" : "",
					       names[bit]);
	for (guint i = 0; i < event->ids->len; i++)
		g_string_append_printf(ids, "%s %" PRIu64, i ? "," : "",
				       g_array_index(event->ids, uint64_t, i));
	comment(out,
		"event : name = %s, id = {%s }, type = %u, config = %#llx, %s = %llu, "
		"sample_type = %s",
		event->name, ids->str, attr->type, attr->config,
		attr->freq ? "sample_freq" : "sample_period", attr->sample_period, sampled->str);
}

static void print_siblings(GString *out, const char *label, const GPtrArray *lists)
{
	for (guint i = 0; i < lists->len; i++)
		comment(out, "sibling %-7s : %s", label, (const char *)lists->pdata[i]);
}

static void print_topology(const struct recording_info *info, GString *out)
{
	print_siblings(out, "sockets", info->sockets);
	print_siblings(out, "dies", info->dies);
	print_siblings(out, "threads", info->cores);
	for (guint cpu = 0; cpu < info->places->len; cpu++) {
		const struct cpu_place *place = &g_array_index(info->places, struct cpu_place, cpu);
		g_autofree char *die = g_strdup_printf("Die ID %d, ", place->die);
		comment(out, "CPU %u: Core ID %d, %sSocket ID %d", cpu, place->core,
			info->dies->len ? die : "", place->socket);
	}
	for (guint i = 0; i < info->nodes->len; i++) {
		const struct numa_node *node = &g_array_index(info->nodes, struct numa_node, i);
		comment(out, "node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB",
			node->number, node->total_kb, node->free_kb);
		comment(out, "node%u cpu list : %s", node->number, node->cpus);
	}
}

static void print_run(const struct recording_info *info, GString *out)
{
	g_autoptr(GString) pmus = g_string_new(NULL);
	for (guint i = 0; i < info->pmus->len; i++) {
		const struct recorded_pmu *pmu = &g_array_index(info->pmus, struct recorded_pmu, i);
		g_string_append_printf(pmus, "%s %s = %u", i ? "," : "", pmu->name, pmu->type);
	}
	if (pmus->len)
		comment(out, "pmu mappings:%s", pmus->str);
	uint64_t times[] = { info->first_time / 1000, info->last_time / 1000 };
	for (size_t i = 0; info->last_time && i < G_N_ELEMENTS(times); i++)
		comment(out, "time of %s sample : %" PRIu64 ".%06" PRIu64, i ? "last" : "first",
			times[i] / G_USEC_PER_SEC, times[i] % G_USEC_PER_SEC);
	if (info->last_time)
		comment(out, "sample duration : %10.3f ms",
			(double)(info->last_time - info->first_time) / 1e6);
	if (info->features >> PERF_FEATURE_COMPRESSED & 1)
		comment(out, "compressed : Zstd, level = %u, ratio = %u", info->compression_level,
			info->compression_ratio);
}

void header_print(const recording *input, bool with_topology, GString *out)
{
	const struct recording_info *info = recording_info(input);
	const struct recording_layout *layout = recording_layout(input);
	const GPtrArray *events = recording_events(input)->list;
	comment(out, "========");
	if (!layout->is_pipe) {
		g_autoptr(GDateTime) written = g_date_time_new_from_unix_local(layout->modified);
		g_autofree char *date = written ? g_date_time_format(written, "%c") : NULL;
		print_text(out, "captured on   ", date);
		comment(out, "data offset    : %" PRIu64, layout->data_offset);
		comment(out, "data size      : %" PRIu64, layout->data_size);
	}
	print_machine(info, out);
	for (guint i = 0; i < events->len; i++)
		print_event(events->pdata[i], out);
	if (with_topology)
		print_topology(info, out);
	else if (info->sockets->len)
		comment(out, "topology : shown with -I");
	print_run(info, out);
	g_string_append(out, "# ========\n#\n");
}
