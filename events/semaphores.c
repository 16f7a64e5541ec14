#include "events/semaphores.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/sdt.h"
#include "events/loads.h"
#include "events/mappings.h"
#include "events/tasks.h"

/* A byte of the file. */
struct spot {
	uint64_t address; /* At link time. */
	uint64_t offset;
};

struct site {
	struct spot code, semaphore;
	uint8_t opcode; /* The first byte of its nop. */
};

struct marked_file {
	const struct probed_file *probed;
	struct file_identity identity;
	GArray *sites; /* struct site: of every marker whose semaphore is shadowed. */
};

struct semaphores {
	GArray *files; /* struct marked_file */
	load_watch *watch;
};

/* A file as one process has loaded it. */
struct image {
	const struct marked_file *file;
	const GArray *mappings;
	int memory;
	uint64_t bias;
};

enum occasion {
	OCCASION_LOAD,
	OCCASION_START,
	OCCASION_END,
};

enum copy_state {
	COPY_UNMAPPED,
	COPY_FIRST,
	COPY_SHADOWED,
};

/* Of the copy of @site's semaphore that the program tests. */
static enum copy_state state_of_copy(const struct image *image, const struct site *site)
{
	enum copy_state state = COPY_FIRST;
	for (guint i = 0; i < image->mappings->len; i++) {
		const struct live_mapping *mapping =
			&g_array_index(image->mappings, struct live_mapping, i);
		uint64_t copy = mapping_find_offset(mapping, site->semaphore.offset);
		if (!copy || !g_str_equal(mapping->access, "rw-p"))
			continue;
		if (copy == image->bias + site->semaphore.address)
			return state;
		state = COPY_SHADOWED;
	}
	return COPY_UNMAPPED;
}

/*
 * The kernel takes one off for each breakpoint that it removes, and plants one in every read-only
 * mapping of a site's page. Only the processes that are watched have any.
 */
static uint16_t count_breakpoints(const struct image *image, uint64_t semaphore)
{
	uint16_t count = 0;
	for (guint i = 0; i < image->file->sites->len; i++) {
		const struct site *site = &g_array_index(image->file->sites, struct site, i);
		for (guint j = 0; site->semaphore.address == semaphore && j < image->mappings->len;
		     j++) {
			const struct live_mapping *mapping =
				&g_array_index(image->mappings, struct live_mapping, j);
			uint64_t address = mapping_find_offset(mapping, site->code.offset);
			uint8_t byte;
			count += address && !strchr(mapping->access, 'w') &&
				 pread(image->memory, &byte, 1, (off_t)address) == 1 &&
				 byte != site->opcode;
		}
	}
	return count;
}

/* It sets the count rather than adding to it, so it may be done twice, and by several kp. */
static void settle(const struct image *image, const struct site *site, enum occasion occasion)
{
	off_t address = (off_t)(image->bias + site->semaphore.address);
	uint16_t initial, now;
	if (pread(image->file->probed->fd, &initial, sizeof(initial),
		  (off_t)site->semaphore.offset) != sizeof(initial) ||
	    pread(image->memory, &now, sizeof(now), address) != sizeof(now))
		return;
	uint16_t wanted = initial + count_breakpoints(image, site->semaphore.address);
	if (occasion == OCCASION_END ? now > wanted : now < wanted)
		if (pwrite(image->memory, &wanted, sizeof(wanted), address) < 0)
			return;
}

/* Returns whether @task has the file's data mapped. */
static bool settle_task(const struct marked_file *file, pid_t task, enum occasion occasion)
{
	g_autoptr(GArray) mappings = mappings_read(task, &file->identity);
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", task);
	struct image image = { file, mappings, open(path, O_RDWR | O_CLOEXEC) };
	if (image.memory < 0)
		return false;
	bool is_mapped = false;
	const struct spot *anchor = &g_array_index(file->sites, struct site, 0).code;
	for (guint i = 0; i < mappings->len; i++) {
		const struct live_mapping *mapping =
			&g_array_index(mappings, struct live_mapping, i);
		uint64_t code = mapping_find_offset(mapping, anchor->offset);
		if (!code || !strchr(mapping->access, 'x'))
			continue;
		image.bias = code - anchor->address;
		for (guint j = 0; j < file->sites->len; j++) {
			const struct site *site = &g_array_index(file->sites, struct site, j);
			enum copy_state state = state_of_copy(&image, site);
			is_mapped |= state != COPY_UNMAPPED;
			if (state == COPY_SHADOWED ||
			    (state == COPY_FIRST && occasion == OCCASION_LOAD))
				settle(&image, site, occasion);
		}
	}
	close(image.memory);
	return is_mapped;
}

static bool visit_loader(const void *context, guint file, pid_t thread)
{
	const semaphores *raised = context;
	return settle_task(&g_array_index(raised->files, struct marked_file, file), thread,
			   OCCASION_LOAD);
}

/* A loader protects the RELRO of what it loads, so only a process's own program can be in need. */
static void settle_running(const semaphores *raised, enum occasion occasion)
{
	g_autoptr(GArray) processes = raised->files->len ? tasks_list_processes() : NULL;
	for (guint i = 0; i < raised->files->len; i++) {
		const struct marked_file *file =
			&g_array_index(raised->files, struct marked_file, i);
		struct stat own = { 0 }, program;
		fstat(file->probed->fd, &own);
		for (guint j = 0; j < processes->len; j++) {
			pid_t process = g_array_index(processes, pid_t, j);
			g_autofree char *path = g_strdup_printf("/proc/%d/exe", process);
			if (!stat(path, &program) && program.st_dev == own.st_dev &&
			    program.st_ino == own.st_ino)
				settle_task(file, process, occasion);
		}
	}
}

/* A linker that folds identical functions keeps the note of each. */
static bool has_site_at(const GArray *sites, uint64_t address)
{
	for (guint i = 0; i < sites->len; i++)
		if (g_array_index(sites, struct site, i).code.address == address)
			return true;
	return false;
}

static GArray *shadowed_sites(elf_file *code)
{
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct site));
	g_autoptr(GArray) notes = sdt_notes_read(code, NULL);
	for (guint i = 0; notes && i < notes->len; i++) {
		const struct sdt_note *note = &g_array_index(notes, struct sdt_note, i);
		struct site site = { .code.address = note->address,
				     .semaphore.address = note->semaphore };
		struct bytes nop = elf_file_bytes_at(code, note->address);
		if (!nop.size || has_site_at(sites, note->address) ||
		    !sdt_semaphore_is_shadowed(code, note->semaphore) ||
		    !elf_file_address_to_offset(code, note->address, &site.code.offset) ||
		    !elf_file_address_to_offset(code, note->semaphore, &site.semaphore.offset))
			continue;
		site.opcode = nop.data[0];
		g_array_append_val(sites, site);
	}
	return sites;
}

static bool needs_help(const struct marked_file *file, const struct event_uprobe *uprobe)
{
	for (guint i = 0; i < file->sites->len; i++)
		if (g_array_index(file->sites, struct site, i).semaphore.offset ==
		    uprobe->def->place.ref_counter)
			return true;
	return false;
}

static void add_if_in_need(semaphores *raised, const struct probed_file *probed)
{
	const struct event_uprobe *uprobes = (const void *)probed->uprobes->data;
	bool has_semaphores = false;
	for (guint i = 0; probed->fd >= 0 && i < probed->uprobes->len; i++)
		has_semaphores |= uprobes[i].def->place.ref_counter != 0;
	g_autoptr(elf_file) code = has_semaphores ? elf_file_open(probed->path, NULL) : NULL;
	if (!code)
		return;
	struct marked_file file = { .probed = probed, .sites = shadowed_sites(code) };
	for (guint i = 0; i < probed->uprobes->len; i++) {
		if (!needs_help(&file, &uprobes[i]))
			continue;
		file.identity = mappings_identify(code);
		g_array_append_val(raised->files, file);
		return;
	}
	g_array_unref(file.sites);
}

static void doubt_events(const semaphores *raised, const char *reason)
{
	for (guint i = 0; i < raised->files->len; i++) {
		const struct marked_file *file =
			&g_array_index(raised->files, struct marked_file, i);
		const struct event_uprobe *uprobes = (const void *)file->probed->uprobes->data;
		for (guint j = 0; j < file->probed->uprobes->len; j++)
			if (needs_help(file, &uprobes[j]))
				event_set_doubt(uprobes[j].event,
						"may lack the hits of a process that loaded %s "
						"during the run: %s. " SDT_RELINK_HINT,
						file->probed->path, reason);
	}
}

static void clear_file(void *data)
{
	g_array_unref(((struct marked_file *)data)->sites);
}

semaphores *semaphores_new(const probed_files *probed, const GArray *threads,
			   bool needs_new_processes, GError **error)
{
	semaphores *raised = g_new0(semaphores, 1);
	raised->files = g_array_new(FALSE, FALSE, sizeof(struct marked_file));
	g_array_set_clear_func(raised->files, clear_file);
	for (guint i = 0; i < probed->files->len; i++)
		add_if_in_need(raised, &g_array_index(probed->files, struct probed_file, i));
	if (!raised->files->len)
		return raised;

	const struct marked_file *files = (const void *)raised->files->data;
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	for (guint i = 0; i < raised->files->len; i++)
		g_array_append_val(fds, files[i].probed->fd);
	g_autoptr(GError) cause = NULL;
	raised->watch = load_watch_new(fds, threads, &(struct load_handler){ visit_loader, raised },
				       &cause);
	if (!raised->watch && needs_new_processes) {
		error_set(
			error, ERROR_REFUSED,
			"the kernel cannot raise the marker semaphores of %s in a new process, and "
			"kp cannot do it here (%s)",
			files[0].probed->path, cause->message);
		error_hint(error,
			   "Run kp as root, or start the program first and name it with -p.");
		error_hint(error, SDT_RELINK_HINT);
		g_array_set_size(raised->files, 0);
		g_clear_pointer(&raised, semaphores_free);
	} else if (!raised->watch) {
		doubt_events(raised, "kp needs root to raise the semaphore there");
	}
	return raised;
}

bool semaphores_are_shadowed(const semaphores *raised, const struct probed_file *file)
{
	for (guint i = 0; i < raised->files->len; i++)
		if (g_array_index(raised->files, struct marked_file, i).probed == file)
			return true;
	return false;
}

void semaphores_raise(const semaphores *raised)
{
	settle_running(raised, OCCASION_START);
}

void semaphores_check(const semaphores *raised)
{
	if (raised && raised->watch && load_watch_has_missed(raised->watch))
		doubt_events(raised, "kp cannot raise the semaphore in one that it may not ptrace, "
				     "or that a debugger holds");
}

void semaphores_free(semaphores *raised)
{
	if (!raised)
		return;
	load_watch_free(raised->watch);
	settle_running(raised, OCCASION_END);
	g_array_unref(raised->files);
	g_free(raised);
}
