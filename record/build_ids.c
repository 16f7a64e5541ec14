#include "record/build_ids.h"

#include "base/log.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/module_list.h"
#include "elf/running_kernel.h"
#include "perfdata/encode.h"

static void encode_build_id(GByteArray *out, const struct hit_file *file, const char *build_id)
{
	struct perf_record_build_id record = {
		.header.misc = PERF_BUILD_ID_HAS_SIZE |
			       (file->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
		.pid = -1,
		.build_id_size = (uint8_t)MIN(strlen(build_id) / 2, PERF_BUILD_ID_MOST),
	};
	for (size_t i = 0; i < record.build_id_size; i++)
		record.build_id[i] = (uint8_t)(g_ascii_xdigit_value(build_id[2 * i]) << 4 |
					       g_ascii_xdigit_value(build_id[2 * i + 1]));
	guint start = encode_record_begin_with(out, &record, sizeof(record));
	encode_name(out, file->name, PERF_NAME_ALIGN);
	encode_record_end(out, start);
}

static char *identify_kernel(const struct hit_file *file, bool keep, GError **error)
{
	if (keep && g_str_equal(file->name, PERF_KERNEL_NAME))
		entry_add_kallsyms(error);
	if (g_str_equal(file->name, PERF_KERNEL_NAME))
		return running_kernel_build_id(NULL);
	g_autofree char *module = file->name[0] == '['
					  ? g_strndup(file->name + 1, strlen(file->name) - 2)
					  : module_name_of_path(file->name);
	return running_kernel_build_id(module);
}

/* The build at @path, unless the kernel saw another in the map. */
static char *read_build_id(const char *path, const struct hit_file *file)
{
	g_autoptr(elf_file) elf = elf_file_open(path, NULL);
	const char *found = elf ? elf_file_build_id(elf) : NULL;
	return found && (!file->build_id || g_str_equal(found, file->build_id)) ? g_strdup(found)
										: NULL;
}

/* The process may be in a container, or have ended. */
static char *identify_program(const struct hit_file *file, bool keep, GError **error)
{
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", file->process, file->name);
	const char *const paths[] = { inside, file->name };
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		char *build_id = read_build_id(paths[i], file);
		if (build_id && keep)
			entry_add_file(paths[i], build_id, error);
		if (build_id)
			return build_id;
	}
	log_verbose("%s has no build ID, or has changed since it ran", file->name);
	return g_strdup(file->build_id);
}

static char *identify(const struct hit_file *file, bool keep, GError **error)
{
	if (file->in_kernel)
		return identify_kernel(file, keep, error);
	if (g_str_equal(file->name, ENTRY_VDSO))
		return keep ? entry_add_vdso(error) : NULL;
	return g_path_is_absolute(file->name) ? identify_program(file, keep, error) : NULL;
}

void build_ids_add(perf_writer *writer, const GPtrArray *files, bool keep, GPtrArray *warnings)
{
	GByteArray *out = perf_writer_add_feature(writer, PERF_FEATURE_BUILD_ID);
	for (guint i = 0; i < files->len; i++) {
		const struct hit_file *file = files->pdata[i];
		g_autoptr(GError) error = NULL;
		g_autofree char *build_id = identify(file, keep, &error);
		if (build_id)
			encode_build_id(out, file, build_id);
		if (error)
			g_ptr_array_add(warnings,
					g_strdup_printf("%s is not in the build-id cache: %.*s",
							file->name,
							(int)strcspn(error->message, "\n"),
							error->message));
	}
}
