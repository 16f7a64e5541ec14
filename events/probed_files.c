#include "events/probed_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/file_symbols.h"
#include "elf/uprobe_place.h"
#include "events/signals.h"
#include "tracefs/identity.h"
#include "tracefs/probes.h"

static void release(struct probed_file *file)
{
	if (file->is_leased)
		fcntl(file->fd, F_SETLEASE, F_UNLCK);
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
	file->is_leased = false;
}

static void clear_file(void *data)
{
	struct probed_file *file = data;
	release(file);
	g_array_unref(file->uprobes);
}

static struct probed_file *file_at(probed_files *probed, const char *path)
{
	for (guint i = 0; i < probed->files->len; i++)
		if (g_str_equal(g_array_index(probed->files, struct probed_file, i).path, path))
			return &g_array_index(probed->files, struct probed_file, i);
	/* A relative path was meant for the folder of whoever wrote it. */
	struct probed_file file = {
		.path = path,
		.fd = *path == '/' ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1,
		.uprobes = g_array_new(FALSE, FALSE, sizeof(struct event_uprobe)),
	};
	file.is_leased = file.fd >= 0 && !fcntl(file.fd, F_SETLEASE, F_RDLCK);
	g_array_append_val(probed->files, file);
	return &g_array_index(probed->files, struct probed_file, probed->files->len - 1);
}

static void find_files(probed_files *probed, const file_identities *identities,
		       const GPtrArray *events)
{
	g_autoptr(GPtrArray) probes = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++)
		if (((const struct event *)events->pdata[i])->tracepoint.kernel_name)
			g_ptr_array_add(probes, events->pdata[i]);
	for (guint i = 0; i < probed->defs->len; i++) {
		const probe_def *def = probed->defs->pdata[i];
		for (guint j = 0; j < probes->len; j++) {
			struct event *event = probes->pdata[j];
			if (g_strcmp0(event->tracepoint.kernel_name, def->event) ||
			    g_strcmp0(event->tracepoint.kernel_group, def->group))
				continue;
			event->may_lack_copies |= file_identities_may_lack_copies(identities, def);
			struct event_uprobe uprobe = { event, def };
			if (def->kind == PROBE_USER)
				g_array_append_val(file_at(probed, def->place.path)->uprobes,
						   uprobe);
		}
	}
}

static bool hint_adding_again(const struct event_uprobe *uprobe, GError **error)
{
	const probe_def *def = uprobe->def;
	/* A temporary probe, which goes by itself. */
	if (!g_str_equal(uprobe->event->tracepoint.group, def->group))
		return error_hint(error, "Run the command again once the file is complete.");
	g_autofree char *path = g_shell_quote(def->place.path);
	error_hint(error, "Delete it:    kp probe -d %s:%s", def->group, def->event);
	return error_hint(error, "Add it again: kp probe -x %s PROBE", path);
}

static bool refuse_state(const struct event_uprobe *uprobe, enum file_state state, GError **error)
{
	static const char *const reasons[] = {
		[FILE_REWRITTEN] = "was rewritten after the probe was added, so the probe could "
				   "corrupt the program",
		[FILE_REPLACED] =
			"was replaced or removed after the probe was added, and the probe "
			"stays with the old file",
		[FILE_NEWER] =
			"was changed after the probe was added, and kp has no record of what "
			"it held, so the probe could corrupt the program",
	};
	error_set(error, ERROR_REFUSED, "cannot enable %s: %s %s", uprobe->event->name,
		  uprobe->def->place.path, reasons[state]);
	return hint_adding_again(uprobe, error);
}

/* Of another tool's probes, the code itself may show that they do not fit. */
static bool check_places(const struct probed_file *file, GError **error)
{
	g_autoptr(elf_file) code = file->fd >= 0 ? elf_file_open(file->path, NULL) : NULL;
	g_autoptr(symbol_table) symbols = code ? symbol_table_read(code, NULL) : NULL;
	for (guint i = 0; symbols && i < file->uprobes->len; i++) {
		const struct event_uprobe *uprobe =
			&g_array_index(file->uprobes, struct event_uprobe, i);
		const probe_def *def = uprobe->def;
		g_autofree char *fault =
			uprobe_place_fault(code, symbols, def->place.offset, def->is_return);
		if (!fault)
			continue;
		error_set(error, ERROR_REFUSED,
			  "cannot enable %s: offset 0x%" PRIx64
			  " of %s %s, so the probe would corrupt the program",
			  uprobe->event->name, def->place.offset, file->path, fault);
		error_hint(error, "The file may have been rewritten after the probe was added.");
		return hint_adding_again(uprobe, error);
	}
	return true;
}

static bool check_file(struct probed_file *file, file_identities *identities,
		       bool only_new_processes, GError **error)
{
	guint unknown = 0, replaced = 0;
	for (guint i = 0; i < file->uprobes->len; i++) {
		const struct event_uprobe *uprobe =
			&g_array_index(file->uprobes, struct event_uprobe, i);
		enum file_state state = file_identities_state(identities, uprobe->def);
		if (state == FILE_REWRITTEN || state == FILE_NEWER ||
		    (state == FILE_REPLACED && only_new_processes))
			return refuse_state(uprobe, state, error);
		if (state == FILE_REPLACED)
			event_set_doubt(
				uprobe->event,
				"fires only in processes that still have the old %s, which "
				"was replaced or removed. Delete the probe and add it again.",
				file->path);
		unknown += state == FILE_UNKNOWN;
		replaced += state == FILE_REPLACED;
	}
	if (replaced == file->uprobes->len)
		release(file);
	return !unknown || check_places(file, error);
}

probed_files *probed_files_open(const GPtrArray *events, bool only_new_processes, GError **error)
{
	g_autoptr(probed_files) probed = g_new0(probed_files, 1);
	probed->files = g_array_new(FALSE, FALSE, sizeof(struct probed_file));
	g_array_set_clear_func(probed->files, clear_file);

	bool has_probes = false;
	for (guint i = 0; i < events->len; i++)
		has_probes |= event_is_probe(events->pdata[i]);
	g_autoptr(tracefs) fs = has_probes ? tracefs_open(NULL) : NULL;
	probed->defs = fs ? tracefs_list_probes(fs, NULL) : NULL;
	if (!probed->defs)
		return g_steal_pointer(&probed);

	/* The leases come first, so that no write falls between the check and the run. */
	signals_hold();
	g_autoptr(file_identities) identities = file_identities_read(fs);
	find_files(probed, identities, events);
	for (guint i = 0; i < probed->files->len; i++)
		if (!check_file(&g_array_index(probed->files, struct probed_file, i), identities,
				only_new_processes, error))
			return NULL;
	return g_steal_pointer(&probed);
}

const char *probed_files_awaited(const probed_files *probed)
{
	for (guint i = 0; probed && i < probed->files->len; i++) {
		const struct probed_file *file =
			&g_array_index(probed->files, struct probed_file, i);
		if (file->is_leased && fcntl(file->fd, F_GETLEASE) == F_UNLCK)
			return file->path;
	}
	return NULL;
}

void probed_files_free(probed_files *probed)
{
	if (!probed)
		return;
	g_array_unref(probed->files);
	g_clear_pointer(&probed->defs, g_ptr_array_unref);
	g_free(probed);
}
