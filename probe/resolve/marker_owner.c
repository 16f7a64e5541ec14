#include "probe/resolve/marker_owner.h"

#include "probe/plan/marker.h"

bool marker_is_in_file(const struct probe_marker *marker, const char *path)
{
	g_autoptr(elf_file) file = elf_file_open(path, NULL);
	g_autoptr(GArray) notes = file ? sdt_notes_read(file, NULL) : NULL;
	for (guint i = 0; notes && i < notes->len; i++)
		if (marker_matches(marker, &g_array_index(notes, struct sdt_note, i)))
			return true;
	return false;
}

static bool shares_files(pid_t process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", process);
	g_autofree char *theirs = g_file_read_link(path, NULL);
	g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
	return !g_strcmp0(theirs, ours);
}

char *marker_find_in_process(const struct probe_marker *marker, pid_t process)
{
	g_autofree char *maps = g_strdup_printf("/proc/%d/maps", process);
	g_autofree char *text = NULL;
	g_file_get_contents(maps, &text, NULL, NULL);
	char *rest = text;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/');
		if (!path || !g_str_has_prefix(strchr(line, ' '), " r-x"))
			continue;
		g_autofree char *reached = g_strdup_printf("/proc/%d/root%s", process, path);
		if (marker_is_in_file(marker, reached))
			return shares_files(process) ? g_strdup(path) : g_steal_pointer(&reached);
	}
	return NULL;
}
