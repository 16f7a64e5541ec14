#include "probe/resolve/marker_owner.h"

#include "buildid-cache/mapped.h"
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

char *marker_find_in_process(const struct probe_marker *marker, pid_t process,
			     const struct search *search)
{
	g_autoptr(GPtrArray) files = mapped_files_read(process, search, NULL);
	for (guint i = 0; files && i < files->len; i++) {
		const struct mapped_file *file = files->pdata[i];
		if (file->reach && marker_is_in_file(marker, file->reach))
			return g_strdup(file->reach);
	}
	return NULL;
}
