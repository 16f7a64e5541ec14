#include "capture/perf/existing.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "buildid-cache/module_list.h"
#include "elf/kallsyms.h"
#include "elf/running_kernel.h"
#include "events/tasks.h"
#include "perfdata/encode.h"
#include "perfdata/sample.h"

#define NO_MODULE "[unknown]"

struct builder {
	GByteArray *out;
	const struct perf_event_attr *tracker;
	uint64_t time;
};

static void add_record(const struct builder *builder, const void *record, size_t size,
		       const char *name)
{
	guint start = encode_record_begin_with(builder->out, record, size);
	if (name)
		encode_name(builder->out, name, sizeof(uint64_t));
	/* The sample id starts with the pid and tid, and then has the time: see attributes.c. */
	encode_u64(builder->out, 0);
	encode_u64(builder->out, builder->time);
	encode_zeros(builder->out, sample_id_size(builder->tracker) - 2 * sizeof(uint64_t));
	encode_record_end(builder->out, start);
}

static void add_kernel_map(const struct builder *builder, uint64_t start, uint64_t length,
			   uint64_t pgoff, const char *name)
{
	struct perf_record_mmap record = {
		.header = { PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL },
		.pid = UINT32_MAX,
		.start = start,
		.length = length,
		.pgoff = pgoff,
	};
	add_record(builder, &record, sizeof(record), name);
}

/* How far it is from @start to the next module, up to @most. */
static uint64_t room_after(const GArray *modules, uint64_t start, uint64_t most)
{
	for (guint i = 0; modules && i < modules->len; i++) {
		uint64_t address = g_array_index(modules, struct loaded_module, i).address;
		if (address > start)
			most = MIN(most, address - start);
	}
	return most;
}

static const struct loaded_module *module_at(const GArray *modules, guint index)
{
	return &g_array_index(modules, struct loaded_module, index);
}

static GHashTable *list_module_paths(void)
{
	struct utsname kernel = { 0 };
	uname(&kernel);
	return module_list_paths(NULL, kernel.release);
}

/*
 * An arm64 module may start with its .plt, whose size only the loader knows. Its map then starts at
 * .text, as readers expect, and has this distance as its offset.
 */
static uint64_t room_before_text(const struct loaded_module *module, uint64_t size)
{
	if (running_kernel_section_address(module->name, ".plt") != module->address)
		return 0;
	uint64_t lead = running_kernel_section_address(module->name, ".text") - module->address;
	return lead < size ? lead : 0;
}

/* perf finds a module's symbols only if its map is named by the path. */
static void add_module(const struct builder *builder, const GArray *modules, guint index,
		       GHashTable *paths)
{
	const struct loaded_module *module = module_at(modules, index);
	const char *path = g_hash_table_lookup(paths, module->name);
	g_autofree char *name = g_strconcat("[", module->name, "]", NULL);
	if (!module->address)
		return;
	uint64_t size = room_after(modules, module->address, module->size);
	uint64_t lead = room_before_text(module, size);
	add_kernel_map(builder, module->address + lead, size - lead, lead, path ? path : name);
}

/* The kernel's map runs up to the next module: finding its true end means reading all kallsyms. */
static bool add_kernel_text(const struct builder *builder, const GArray *modules)
{
	g_autoptr(GError) error = NULL;
	uint64_t text;
	const char *start = kallsyms_find_start(KALLSYMS_PATH, &text, &error);
	if (!start) {
		log_verbose("kernel addresses will have no names: %s", error->message);
		return false;
	}
	g_autofree char *name = g_strconcat(PERF_KERNEL_NAME, start, NULL);
	add_kernel_map(builder, text, room_after(modules, text, UINT64_MAX - text), text, name);
	return true;
}

static void add_kernel(const struct builder *builder)
{
	g_autoptr(GArray) modules = running_kernel_modules(NULL);
	if (!add_kernel_text(builder, modules))
		return;
	g_autoptr(GHashTable) paths = modules && modules->len ? list_module_paths() : NULL;
	for (guint i = 0; paths && i < modules->len; i++)
		add_module(builder, modules, i, paths);
}

/* @line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static void add_map(const struct builder *builder, pid_t process, char *line)
{
	struct perf_record_mmap2 record = {
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER },
		.pid = (uint32_t)process,
		.tid = (uint32_t)process,
	};
	g_auto(GStrv) words = g_strsplit(line, " ", 6);
	if (g_strv_length(words) < 6 || strlen(words[1]) < 4)
		return;
	char *rest;
	record.start = g_ascii_strtoull(words[0], &rest, 16);
	record.length = g_ascii_strtoull(rest + 1, NULL, 16) - record.start;
	record.pgoff = g_ascii_strtoull(words[2], NULL, 16);
	record.major = (uint32_t)g_ascii_strtoull(words[3], &rest, 16);
	record.minor = (uint32_t)g_ascii_strtoull(rest + 1, NULL, 16);
	record.inode = g_ascii_strtoull(words[4], NULL, 10);
	record.prot = (words[1][0] == 'r' ? PROT_READ : 0) | (words[1][1] == 'w' ? PROT_WRITE : 0) |
		      (words[1][2] == 'x' ? PROT_EXEC : 0);
	record.flags = words[1][3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	if (!(record.prot & PROT_EXEC)) {
		if (!builder->tracker->mmap_data)
			return;
		record.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	}
	g_autofree char *name = g_strndup(g_strchug(words[5]), PATH_MAX);
	add_record(builder, &record, sizeof(record), *name ? name : "//anon");
}

/* Through a @thread that is known to live: the first one may have ended, and has no maps then. */
static void add_maps(const struct builder *builder, pid_t process, pid_t thread)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", thread);
	g_autofree char *text = NULL;
	if (!builder->tracker->mmap || !g_file_get_contents(path, &text, NULL, NULL))
		return;
	char *rest = text;
	for (char *line; (line = strsep(&rest, "\n"));)
		add_map(builder, process, line);
}

static void add_thread(const struct builder *builder, pid_t thread,
		       const struct task_status *status)
{
	uint32_t parent = (uint32_t)(thread == status->process ? status->parent : status->process);
	struct perf_record_task fork = {
		/* The flag keeps readers from giving it its parent's maps. */
		.header = { PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC },
		.pid = (uint32_t)status->process,
		.tid = (uint32_t)thread,
		.parent_pid = parent,
		.parent_tid = parent,
	};
	add_record(builder, &fork, sizeof(fork), NULL);
	struct perf_record_comm comm = { { PERF_RECORD_COMM }, fork.pid, fork.tid };
	add_record(builder, &comm, sizeof(comm), status->comm);
}

static void add_process(const struct builder *builder, pid_t process)
{
	g_autoptr(GArray) threads = tasks_list_threads(process);
	pid_t living = process;
	for (guint i = 0; i < threads->len; i++) {
		pid_t thread = g_array_index(threads, pid_t, i);
		struct task_status status;
		if (!task_read_status(thread, &status))
			continue;
		add_thread(builder, thread, &status);
		living = status.is_zombie ? living : thread;
	}
	add_maps(builder, process, living);
}

static GArray *list_watched_processes(const struct session *session)
{
	if (session_watches_cpus(session))
		return tasks_list_processes();
	GArray *processes = tasks_new();
	for (guint i = 0; !session_watches_command(session) && i < session->threads->len; i++) {
		struct task_status status;
		if (task_read_status(g_array_index(session->threads, pid_t, i), &status))
			tasks_add(processes, status.process);
	}
	return processes;
}

static bool flush(const struct builder *builder, record_consumer consume, void *context,
		  GError **error)
{
	struct bytes records = { builder->out->data, builder->out->len };
	bool taken = !records.size || consume(context, records, error);
	g_byte_array_set_size(builder->out, 0);
	return taken;
}

bool existing_report(const struct session *session, const struct perf_event_attr *tracker,
		     record_consumer consume, void *context, GError **error)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct builder builder = { out, tracker };
	add_kernel(&builder);
	g_autoptr(GArray) processes = list_watched_processes(session);
	for (guint i = 0; i < processes->len; i++) {
		add_process(&builder, g_array_index(processes, pid_t, i));
		if (!flush(&builder, consume, context, error))
			return false;
	}
	return flush(&builder, consume, context, error);
}

static bool is_listed(const GArray *modules, const struct loaded_module *module)
{
	for (guint i = 0; i < modules->len; i++)
		if (module_at(modules, i)->address == module->address &&
		    g_str_equal(module_at(modules, i)->name, module->name))
			return true;
	return false;
}

/* Whether the module at @index of @own shares addresses with one that only @other has. */
static bool changes_hands(const GArray *own, guint index, const GArray *other)
{
	uint64_t start = module_at(own, index)->address;
	uint64_t end = start + room_after(own, start, module_at(own, index)->size);
	for (guint i = 0; i < other->len; i++) {
		const struct loaded_module *rival = module_at(other, i);
		if (rival->address < end && !is_listed(own, rival) &&
		    rival->address + room_after(other, rival->address, rival->size) > start)
			return true;
	}
	return false;
}

/*
 * A change happened at some time between two lists. A module gets all of that time, unless another
 * had its addresses in it: then neither does, and the samples there stay without a name.
 */
bool existing_report_modules(struct known_modules *known, uint64_t newest,
			     const struct perf_event_attr *tracker, record_consumer consume,
			     void *context, GError **error)
{
	GArray *now = known->list ? running_kernel_modules(NULL) : NULL;
	if (!now)
		return true;
	g_autoptr(GArray) before = known->list;
	uint64_t early = known->time + 1, late = MAX(newest, known->time) + 1;
	*known = (struct known_modules){ now, late };
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct builder builder = { out, tracker };
	for (guint i = 0; i < before->len; i++) {
		const struct loaded_module *gone = module_at(before, i);
		if (!gone->address || is_listed(now, gone))
			continue;
		builder.time = changes_hands(before, i, now) ? early : late;
		add_kernel_map(&builder, gone->address,
			       room_after(before, gone->address, gone->size), 0, NO_MODULE);
	}
	g_autoptr(GHashTable) paths = NULL;
	for (guint i = 0; i < now->len; i++) {
		if (is_listed(before, module_at(now, i)))
			continue;
		paths = paths ? paths : list_module_paths();
		builder.time = changes_hands(now, i, before) ? late + 1 : early;
		/* perf does not cut the kernel's map short for a module that lies in it. */
		if (room_after(now, 0, UINT64_MAX) == module_at(now, i)->address &&
		    room_after(before, 0, UINT64_MAX) > module_at(now, i)->address)
			add_kernel_text(&builder, now);
		add_module(&builder, now, i, paths);
	}
	return flush(&builder, consume, context, error);
}
