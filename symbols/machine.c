#include "symbols/machine.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/source_lines.h"

enum {
	LOOKUP_BITS = 12,
	/* A thread is still sampled for a moment after its exit record. */
	EXITED_THREADS_KEPT = 4096,
};

struct record_ksymbol {
	struct perf_event_header header;
	uint64_t address;
	uint32_t size;
	uint16_t type, flags;
	char name[];
};

struct lookup {
	uint64_t version; /* Of the address space; 0 if the entry is unused. */
	struct frame frame;
};

struct machine {
	binary_set *binaries;
	struct binary *unknown, *unknown_in_kernel;
	struct address_space kernel;
	uint64_t kernel_version, last_version;
	GHashTable *threads; /* It owns them. */
	GQueue exited;
	GHashTable *by_tid;
	struct thread *last;
	struct lookup lookups[1 << LOOKUP_BITS]; /* The latest, by hash. */
};

static void free_thread(void *data)
{
	struct thread *thread = data;
	address_space_clear(&thread->space);
	address_space_clear(&thread->before_exec);
	g_free(thread);
}

machine *machine_new(const struct symbol_options *options, const struct recording_info *info,
		     GError **error)
{
	kallsyms *list = NULL;
	const char *vmlinux = options->search.vmlinux;
	g_autoptr(elf_file) readable = vmlinux ? image_file_open(vmlinux, error) : NULL;
	if ((vmlinux && !readable) ||
	    (options->kallsyms &&
	     !(list = kallsyms_read(options->kallsyms, KALLSYMS_ADDRESSES, error))))
		return NULL;
	machine *host = g_new0(machine, 1);
	host->binaries = binary_set_new(options, info);
	host->binaries->kallsyms = list;
	host->kernel_version = ++host->last_version;
	host->unknown = binary_set_get(host->binaries, BINARY_NO_FILE, false, UNKNOWN_NAME, "");
	host->unknown_in_kernel =
		binary_set_get(host->binaries, BINARY_NO_FILE, true, UNKNOWN_NAME, "");
	host->threads = g_hash_table_new_full(NULL, NULL, free_thread, NULL);
	host->by_tid = g_hash_table_new(NULL, NULL);
	return host;
}

void machine_free(machine *host)
{
	if (!host)
		return;
	g_hash_table_unref(host->by_tid);
	g_hash_table_unref(host->threads);
	g_queue_clear(&host->exited);
	address_space_clear(&host->kernel);
	binary_set_free(host->binaries);
	g_free(host);
}

static void set_comm(machine *host, struct thread *thread, const char *comm)
{
	g_autofree char *safe = text_printable(comm);
	thread->comm = g_string_chunk_insert_const(host->binaries->texts, safe);
}

static struct thread *add_thread(machine *host, int32_t pid, int32_t tid)
{
	struct thread *thread = g_new0(struct thread, 1);
	g_autofree char *comm = tid ? g_strdup_printf(":%d", tid) : g_strdup("swapper");
	thread->pid = pid;
	thread->tid = tid;
	thread->version = ++host->last_version;
	thread->leader = pid == tid ? thread : machine_thread(host, pid, pid);
	thread->leader->members++;
	set_comm(host, thread, comm);
	g_hash_table_add(host->threads, thread);
	g_hash_table_insert(host->by_tid, GINT_TO_POINTER(tid), thread);
	return host->last = thread;
}

bool machine_has_thread(const machine *host, int32_t pid, int32_t tid)
{
	const struct thread *thread = g_hash_table_lookup(host->by_tid, GINT_TO_POINTER(tid));
	return thread && thread->pid == pid;
}

struct thread *machine_thread(machine *host, int32_t pid, int32_t tid)
{
	if (!host->last || host->last->tid != tid)
		host->last = g_hash_table_lookup(host->by_tid, GINT_TO_POINTER(tid));
	/* A thread that is being reaped has lost its process ID. */
	if (host->last && (host->last->pid == pid || pid == -1))
		return host->last;
	return add_thread(host, pid, tid);
}

static void apply_comm(machine *host, const struct perf_record_comm *record)
{
	struct thread *thread = machine_thread(host, (int32_t)record->pid, (int32_t)record->tid);
	set_comm(host, thread, record->name);
	if (!(record->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return;
	address_space_clear(&thread->leader->before_exec);
	thread->leader->before_exec = thread->leader->space;
	thread->leader->space = (struct address_space){ 0 };
	thread->leader->version = ++host->last_version;
}

static void apply_fork(machine *host, const struct perf_record_task *record)
{
	struct thread *parent =
		machine_thread(host, (int32_t)record->parent_pid, (int32_t)record->parent_tid);
	struct thread *child = add_thread(host, (int32_t)record->pid, (int32_t)record->tid);
	if (*parent->comm != ':')
		child->comm = parent->comm;
	/* The recorder makes up a fork for each running process, and then lists its mappings. */
	if (child == child->leader && !(record->header.misc & PERF_RECORD_MISC_FORK_EXEC))
		address_space_fork(&parent->leader->space, &child->space);
}

static void drop_thread(machine *host, struct thread *thread)
{
	if (g_hash_table_lookup(host->by_tid, GINT_TO_POINTER(thread->tid)) == thread)
		g_hash_table_remove(host->by_tid, GINT_TO_POINTER(thread->tid));
	g_hash_table_remove(host->threads, thread);
	host->last = NULL;
}

void machine_forget_thread(machine *host, int32_t tid)
{
	struct thread *thread = g_hash_table_lookup(host->by_tid, GINT_TO_POINTER(tid));
	if (!thread || thread->has_exited)
		return;
	thread->has_exited = true;
	g_queue_push_tail(&host->exited, thread);
	if (host->exited.length <= EXITED_THREADS_KEPT)
		return;
	struct thread *oldest = g_queue_pop_head(&host->exited), *leader = oldest->leader;
	if (oldest != leader)
		drop_thread(host, oldest);
	if (!--leader->members)
		drop_thread(host, leader);
}

/* Where the text of the first module above @address starts. */
static uint64_t next_module(const machine *host, uint64_t address)
{
	const struct mapping *next = address_space_next(&host->kernel, address);
	while (next && next->offset) /* It is the rest of something that was cut in two. */
		next = address_space_next(&host->kernel, next->start);
	return next ? next->start : UINT64_MAX;
}

static void map_in_kernel(machine *host, struct mapping mapping, const char *name,
			  const char *build_id)
{
	if (g_str_has_prefix(name, PERF_KERNEL_NAME)) {
		const char *anchor = name + strlen(PERF_KERNEL_NAME);
		mapping.binary = binary_set_get(host->binaries, BINARY_KERNEL, true,
						PERF_KERNEL_NAME, build_id);
		g_free(mapping.binary->anchor);
		mapping.binary->anchor = g_strdup(*anchor ? anchor : "_text");
		mapping.binary->base = mapping.offset;
		mapping.offset = mapping.start;
	} else if (g_str_equal(name, UNKNOWN_NAME)) { /* A module was unloaded. */
		mapping.binary = host->unknown_in_kernel;
		mapping.offset = mapping.start;
	} else if (*name == '/' || *name == '[') {
		/* A module's size counts its data too, which since Linux 6.4 lies elsewhere. */
		mapping.end = MIN(mapping.end, next_module(host, mapping.start));
		mapping.binary =
			binary_set_get(host->binaries, BINARY_MODULE, true, name, build_id);
		mapping.binary->base = mapping.offset < mapping.start ? mapping.offset : 0;
		mapping.binary->start = mapping.start;
		mapping.binary->end = mapping.end;
		mapping.offset = 0;
	} else {
		return;
	}
	address_space_add(&host->kernel, mapping);
	host->kernel_version = ++host->last_version;
}

static bool is_anonymous(const char *name)
{
	return g_str_equal(name, "//anon") || g_str_equal(name, "[heap]") ||
	       g_str_has_prefix(name, "[stack") || g_str_has_prefix(name, "[anon:") ||
	       g_str_has_prefix(name, "/dev/zero") || g_str_has_prefix(name, "/anon_hugepage") ||
	       g_str_has_prefix(name, "/SYSV") || g_str_has_prefix(name, "/memfd:");
}

static void map_in_process(machine *host, struct thread *process, struct mapping mapping,
			   const char *name, const char *build_id)
{
	enum binary_kind kind = !is_anonymous(name) ? BINARY_PROGRAM
				: mapping.is_code   ? BINARY_JIT
						    : BINARY_NO_FILE;
	g_autofree char *jit_map =
		kind == BINARY_JIT ? g_strdup_printf("/tmp/perf-%d.map", process->pid) : NULL;
	bool is_vdso = g_str_equal(name, "[vdso]");
	/* A 64-bit kernel has another for its 32-bit programs, which recorders do not keep. */
	const char *arch = host->binaries->info->arch;
	if (is_vdso && mapping.start <= UINT32_MAX && (!arch || strstr(arch, "64")))
		name = "[vdso32]";
	if (kind != BINARY_PROGRAM || is_vdso)
		mapping.offset = is_vdso ? 0 : mapping.start;
	mapping.binary =
		binary_set_get(host->binaries, kind, false, jit_map ? jit_map : name, build_id);
	if (mapping.is_code)
		mapping.binary->base = MIN(mapping.binary->base, mapping.offset);
	if (is_vdso) /* The last that an exec maps. */
		address_space_clear(&process->before_exec);
	address_space_add(&process->space, mapping);
	process->version = ++host->last_version;
}

static void apply_mmap(machine *host, const struct perf_record_mmap *record)
{
	const struct perf_record_mmap2 *longer =
		record->header.type == PERF_RECORD_MMAP2 ? (const void *)record : NULL;
	unsigned misc = record->header.misc;
	g_autofree char *build_id =
		longer && misc & PERF_RECORD_MISC_MMAP_BUILD_ID
			? recorded_build_id(longer->build_id, longer->build_id_size)
			: NULL;
	const char *name = longer ? longer->name : record->name;
	struct mapping mapping = {
		.start = record->start,
		.end = record->start + MIN(record->length, UINT64_MAX - record->start),
		.offset = record->pgoff,
		.is_code = !(misc & PERF_RECORD_MISC_MMAP_DATA),
	};
	if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		map_in_kernel(host, mapping, name, build_id);
	else if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		map_in_process(
			host,
			machine_thread(host, (int32_t)record->pid, (int32_t)record->tid)->leader,
			mapping, name, build_id);
}

static void apply_ksymbol(machine *host, const struct record_ksymbol *record)
{
	if (record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return;
	struct binary *binary =
		binary_set_get(host->binaries, BINARY_NO_FILE, true, record->name, "");
	if (!binary->symbols_tried)
		binary_define(binary, record->name, 0, record->size);
	address_space_add(&host->kernel,
			  (struct mapping){ record->address, record->address + record->size, 0,
					    binary, true });
	host->kernel_version = ++host->last_version;
}

void machine_apply(machine *host, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		apply_mmap(host, (const void *)record);
	else if (record->type == PERF_RECORD_COMM)
		apply_comm(host, (const void *)record);
	else if (record->type == PERF_RECORD_FORK)
		apply_fork(host, (const void *)record);
	else if (record->type == PERF_RECORD_KSYMBOL)
		apply_ksymbol(host, (const void *)record);
}

const struct mapping *machine_mapping(const machine *host, const struct thread *thread,
				      uint64_t address)
{
	if (!thread)
		return address_space_find(&host->kernel, address);
	const struct mapping *mapping = address_space_find(&thread->leader->space, address);
	return mapping ? mapping : address_space_find(&thread->leader->before_exec, address);
}

static struct frame look_up(const machine *host, const struct thread *thread, uint64_t ip,
			    bool is_return)
{
	const struct mapping *mapping = machine_mapping(host, thread, ip);
	struct binary *unknown = thread ? host->unknown : host->unknown_in_kernel;
	struct binary *kernel = host->binaries->kernel;
	struct frame frame = { ip, mapping ? ip - mapping->start + mapping->offset : ip,
			       mapping ? mapping->binary : unknown, .is_return = is_return };
	/* The kernel's mapping ends with its text, before its data and the code for booting. */
	if (!mapping && !thread && kernel && binary_function(kernel, ip, &frame.distance))
		frame.binary = kernel;

	/* A call that never returns can end its function. In the kernel, this may be no call. */
	frame.function = binary_function(frame.binary, frame.offset, &frame.distance);
	if (!is_return || (frame.function && (frame.distance || !thread)))
		return frame;
	uint64_t distance = 0;
	const struct function *caller = binary_function(frame.binary, frame.offset - 1, &distance);
	if (caller) {
		frame.function = caller;
		frame.distance = distance + 1;
	}
	return frame;
}

void machine_resolve(machine *host, const struct thread *thread, uint64_t ip, bool is_return,
		     struct frame *frame)
{
	uint64_t version = thread ? thread->leader->version : host->kernel_version;
	uint64_t hash = (ip * 2 + is_return + (version << 20)) * UINT64_C(0x9e3779b97f4a7c15);
	struct lookup *lookup = &host->lookups[hash >> (64 - LOOKUP_BITS)];
	if (G_UNLIKELY(lookup->version != version || lookup->frame.ip != ip ||
		       lookup->frame.is_return != is_return))
		*lookup = (struct lookup){ version, look_up(host, thread, ip, is_return) };
	*frame = lookup->frame;
}

void machine_resolve_data(machine *host, const struct thread *thread, uint64_t address,
			  struct frame *frame)
{
	const struct mapping *own = machine_mapping(host, thread, address);
	if (!own && (int64_t)address < 0) {
		machine_resolve(host, NULL, address, false, frame);
		return;
	}
	*frame = (struct frame){ address, address, own ? own->binary : host->unknown };
	if (own && own->is_code) {
		machine_resolve(host, thread, address, false, frame);
		return;
	}
	/* A program's data follows its text, at the distance that it was linked with. */
	const struct mapping *text = address_space_code_below(&thread->leader->space, address);
	const image *found = text ? binary_image(text->binary) : NULL;
	const struct elf_section *code =
		found ? elf_file_section_named(found->code, ".text") : NULL;
	uint64_t offset = 0;
	if (!code || !elf_file_address_to_offset(found->code, code->address, &offset))
		return;
	uint64_t linked = code->address + (address - text->start + text->offset - offset);
	if (!elf_file_section_at(found->code, linked))
		return;
	frame->binary = text->binary;
	frame->function = binary_function_at(text->binary, linked, &frame->distance);
}

void machine_resolve_foreign(machine *host, uint64_t ip, struct frame *frame)
{
	*frame = (struct frame){ ip, ip, host->unknown };
}

const struct function *frame_function(const struct frame *frame)
{
	return frame->function ? frame->function : binary_nameless(frame->binary, frame->offset);
}

const char *frame_line(const struct frame *frame)
{
	if (frame->call_line)
		return frame->call_line;
	return binary_line(frame->binary, frame->offset - (frame->is_return && frame->distance));
}

const char *frame_line_or_place(const struct frame *frame)
{
	const char *line = frame_line(frame);
	if (line)
		return line;
	g_autofree char *place =
		frame->function
			? g_strdup_printf("%s+%" PRIu64, frame->function->name, frame->distance)
			: g_strdup_printf("%s[%" PRIx64 "]", frame->binary->short_name,
					  frame->offset);
	return g_string_chunk_insert_const(frame->binary->set->texts, place);
}
