#include "perfdata/recording_info.h"

static void clear_file(void *data)
{
	struct recorded_file *file = data;
	g_free(file->name);
	g_free(file->build_id);
}

static void clear_node(void *node)
{
	g_free(((struct numa_node *)node)->cpus);
}

static void clear_pmu(void *pmu)
{
	g_free(((struct recorded_pmu *)pmu)->name);
}

static void clear_group(void *group)
{
	g_free(((struct recorded_group *)group)->name);
}

static GArray *array_new(size_t size, GDestroyNotify clear)
{
	GArray *array = g_array_new(false, false, (guint)size);
	g_array_set_clear_func(array, clear);
	return array;
}

void recording_info_init(struct recording_info *info)
{
	*info = (struct recording_info){
		.command_line = g_ptr_array_new_with_free_func(g_free),
		.sockets = g_ptr_array_new_with_free_func(g_free),
		.dies = g_ptr_array_new_with_free_func(g_free),
		.cores = g_ptr_array_new_with_free_func(g_free),
		.places = array_new(sizeof(struct cpu_place), NULL),
		.nodes = array_new(sizeof(struct numa_node), clear_node),
		.pmus = array_new(sizeof(struct recorded_pmu), clear_pmu),
		.groups = array_new(sizeof(struct recorded_group), clear_group),
		.files = array_new(sizeof(struct recorded_file), clear_file),
	};
}

void recording_info_clear(struct recording_info *info)
{
	char *texts[] = { info->hostname, info->release,	 info->version,
			  info->arch,	  info->cpu_description, info->cpu_id };
	GPtrArray *lists[] = { info->command_line, info->sockets, info->dies, info->cores };
	GArray *arrays[] = { info->places, info->nodes, info->pmus, info->groups, info->files };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		g_ptr_array_unref(lists[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
}

char *recorded_build_id(const uint8_t *bytes, size_t size)
{
	GString *hex = g_string_new(NULL);
	for (size_t i = 0; i < MIN(size, PERF_BUILD_ID_MOST); i++)
		g_string_append_printf(hex, "%02x", bytes[i]);
	return g_string_free(hex, false);
}

static void read_list(GPtrArray *list, struct cursor *body)
{
	g_ptr_array_set_size(list, 0);
	for (uint32_t count = cursor_u32(body); count && !body->reader.failed; count--)
		g_ptr_array_add(list, cursor_string(body));
}

static void read_build_id(struct recording_info *info, struct cursor *body)
{
	cursor_u32(body); /* The type. */
	uint32_t both = cursor_u32(body);
	uint16_t misc = (uint16_t)(body->big_endian ? both >> 16 : both);
	uint16_t size = (uint16_t)(body->big_endian ? both : both >> 16);
	cursor_u32(body); /* The pid. */
	struct bytes id = reader_bytes(&body->reader, PERF_BUILD_ID_MOST + 4);
	g_autofree char *name = cursor_text(body, size - sizeof(struct perf_record_build_id));
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (body->reader.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
		return;
	size_t length = misc & PERF_BUILD_ID_HAS_SIZE ? id.data[PERF_BUILD_ID_MOST] : id.size;
	struct recorded_file file = { g_steal_pointer(&name), recorded_build_id(id.data, length),
				      mode == PERF_RECORD_MISC_KERNEL };
	g_array_append_val(info->files, file);
}

/* Each recorder version added a part at the end. */
static void read_topology(struct recording_info *info, struct cursor *body)
{
	read_list(info->sockets, body);
	read_list(info->cores, body);
	g_array_set_size(info->places, 0);
	for (uint32_t cpu = 0; cpu < info->cpus_available && reader_left(&body->reader) >= 8;
	     cpu++) {
		struct cpu_place place = { .core = (int32_t)cursor_u32(body), .die = -1 };
		place.socket = (int32_t)cursor_u32(body);
		g_array_append_val(info->places, place);
	}
	if (!info->places->len || reader_left(&body->reader) < 8)
		return;
	read_list(info->dies, body);
	for (guint cpu = 0; info->dies->len && cpu < info->places->len; cpu++)
		g_array_index(info->places, struct cpu_place, cpu).die = (int32_t)cursor_u32(body);
}

static void read_node(struct recording_info *info, struct cursor *body)
{
	struct numa_node node = { .number = cursor_u32(body) };
	node.total_kb = cursor_u64(body);
	node.free_kb = cursor_u64(body);
	node.cpus = cursor_string(body);
	g_array_append_val(info->nodes, node);
}

static void read_pmu(struct recording_info *info, struct cursor *body)
{
	struct recorded_pmu pmu = { .type = cursor_u32(body) };
	pmu.name = cursor_string(body);
	g_array_append_val(info->pmus, pmu);
}

static void read_group(struct recording_info *info, struct cursor *body)
{
	struct recorded_group group = { .name = cursor_string(body) };
	group.leader = cursor_u32(body);
	group.members = cursor_u32(body);
	g_array_append_val(info->groups, group);
}

static void read_each(struct recording_info *info, struct cursor *body,
		      void (*read_one)(struct recording_info *, struct cursor *))
{
	for (uint32_t count = cursor_u32(body); count && !body->reader.failed; count--)
		read_one(info, body);
}

static char **text_slot(struct recording_info *info, unsigned feature)
{
	char **slots[PERF_FEATURE_END] = {
		[PERF_FEATURE_HOSTNAME] = &info->hostname,
		[PERF_FEATURE_OSRELEASE] = &info->release,
		[PERF_FEATURE_VERSION] = &info->version,
		[PERF_FEATURE_ARCH] = &info->arch,
		[PERF_FEATURE_CPUDESC] = &info->cpu_description,
		[PERF_FEATURE_CPUID] = &info->cpu_id,
	};
	return slots[feature];
}

void recording_info_read(struct recording_info *info, unsigned feature, struct cursor *body)
{
	if (feature >= PERF_FEATURE_END)
		return;
	info->features |= 1U << feature;
	char **text = text_slot(info, feature);
	if (!reader_left(&body->reader))
		return;
	if (text && !*text)
		*text = cursor_string(body);

	switch (feature) {
	case PERF_FEATURE_BUILD_ID:
		while (reader_left(&body->reader))
			read_build_id(info, body);
		break;
	case PERF_FEATURE_NRCPUS:
		info->cpus_available = cursor_u32(body);
		info->cpus_online = cursor_u32(body);
		break;
	case PERF_FEATURE_TOTAL_MEM:
		info->memory_kb = cursor_u64(body);
		break;
	case PERF_FEATURE_CMDLINE:
		read_list(info->command_line, body);
		break;
	case PERF_FEATURE_CPU_TOPOLOGY:
		read_topology(info, body);
		break;
	case PERF_FEATURE_NUMA_TOPOLOGY:
		read_each(info, body, read_node);
		break;
	case PERF_FEATURE_PMU_MAPPINGS:
		read_each(info, body, read_pmu);
		break;
	case PERF_FEATURE_GROUP_DESC:
		read_each(info, body, read_group);
		break;
	case PERF_FEATURE_SAMPLE_TIME:
		info->first_time = cursor_u64(body);
		info->last_time = cursor_u64(body);
		break;
	case PERF_FEATURE_COMPRESSED:
		cursor_u64(body); /* The version and type. */
		info->compression_level = cursor_u32(body);
		info->compression_ratio = cursor_u32(body);
		break;
	default:
		break;
	}
}
