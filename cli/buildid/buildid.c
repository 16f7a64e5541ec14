/* The files that a recording names. */
#include "cli/buildid/buildid.h"

#include "buildid-cache/entry.h"

static void file_clear(void *data)
{
	struct recorded_file *file = data;
	g_free(file->name);
	g_free(file->build_id);
}

static void add_file(GArray *files, GHashTable *listed, struct recorded_file file)
{
	if (!g_hash_table_add(listed, g_strjoin(" ", file.build_id, file.name, NULL)))
		return;
	file.name = g_strdup(file.name);
	file.build_id = g_strdup(file.build_id);
	g_array_append_val(files, file);
}

GArray *buildid_recorded_files(recording *input)
{
	GArray *files = g_array_new(FALSE, FALSE, sizeof(struct recorded_file));
	g_array_set_clear_func(files, file_clear);
	g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const GArray *table = recording_info(input)->files;

	/* Without a table in the header, the IDs are in the records, if anywhere. */
	bool scan = !table->len || recording_layout(input)->is_pipe;
	for (struct recorded record; scan && recording_next(input, &record);) {
		const struct perf_record_mmap2 *map = (const void *)record.header;
		unsigned misc = record.header->misc;
		if (record.header->type != PERF_RECORD_MMAP2 ||
		    !(misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || !map->build_id_size)
			continue;
		g_autofree char *build_id = recorded_build_id(map->build_id, map->build_id_size);
		bool is_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
		const char *name =
			g_str_has_prefix(map->name, ENTRY_KERNEL) ? ENTRY_KERNEL : map->name;
		add_file(files, listed,
			 (struct recorded_file){ (char *)name, build_id, is_kernel });
	}
	for (guint i = 0; i < table->len; i++)
		add_file(files, listed, g_array_index(table, struct recorded_file, i));
	return files;
}
