#include "buildid-cache/entry.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "buildid-cache/store.h"

#define UP_TO_ROOT "../.."

char *entry_link_path(const char *build_id)
{
	return g_strdup_printf("%s/" ENTRY_LINKS "/%.2s/%s", store_root(), build_id, build_id + 2);
}

char *entry_folder_path(const char *origin, const char *build_id)
{
	return g_build_filename(store_root(), origin, build_id, NULL);
}

char *entry_origin(const char *build_id)
{
	if (!build_id_is_valid(build_id) || store_is_off())
		return NULL;
	g_autofree char *link = entry_link_path(build_id);
	g_autofree char *group = g_path_get_dirname(link);
	g_autofree char *target = store_has(group) ? g_file_read_link(link, NULL) : NULL;
	if (!target || !g_str_has_prefix(target, UP_TO_ROOT "/"))
		return NULL;
	char *origin = target + strlen(UP_TO_ROOT);
	char *last = strrchr(origin, '/');
	if (last == origin || !g_str_equal(last + 1, build_id) || strstr(origin, "/../"))
		return NULL;
	*last = '\0';
	return g_strdup(origin[1] == '[' ? origin + 1 : origin);
}

char *entry_find_file(const char *build_id, const char *name)
{
	if (!build_id_is_valid(build_id) || store_is_off())
		return NULL;
	g_autofree char *link = entry_link_path(build_id);
	g_autofree char *path = g_build_filename(link, name, NULL);
	if (store_has(path))
		return g_steal_pointer(&path);
	/* Before 2016, perf put the file itself where the folder is. */
	bool old = g_str_equal(name, "elf") && g_file_test(link, G_FILE_TEST_IS_REGULAR);
	return old && store_has(link) ? g_steal_pointer(&link) : NULL;
}

bool entry_has_build(const char *build_id)
{
	g_autofree char *kallsyms = entry_find_file(build_id, "kallsyms");
	g_autofree char *vdso = entry_find_file(build_id, "vdso");
	g_autofree char *path = entry_find_file(build_id, "elf");
	g_autoptr(elf_file) file = path ? elf_file_open(path, NULL) : NULL;
	return kallsyms || vdso || (file && !g_strcmp0(elf_file_build_id(file), build_id));
}

GPtrArray *entry_list_linked(void)
{
	GPtrArray *build_ids = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *top = g_build_filename(store_root(), ENTRY_LINKS, NULL);
	g_autoptr(GDir) groups = g_dir_open(top, 0, NULL);
	for (const char *start; groups && (start = g_dir_read_name(groups));) {
		g_autofree char *group = g_build_filename(top, start, NULL);
		g_autoptr(GDir) links = strlen(start) == 2 ? g_dir_open(group, 0, NULL) : NULL;
		for (const char *rest; links && (rest = g_dir_read_name(links));) {
			g_autofree char *build_id = g_strconcat(start, rest, NULL);
			if (build_id_is_valid(build_id))
				g_ptr_array_add(build_ids, g_steal_pointer(&build_id));
		}
	}
	g_ptr_array_sort(build_ids, text_compare_indirect);
	return build_ids;
}

bool entry_link(const char *origin, const char *build_id, GError **error)
{
	g_autofree char *link = entry_link_path(build_id);
	if (!access(link, F_OK))
		return store_check_trust(link, error);
	g_autofree char *group = g_path_get_dirname(link);
	if (!store_make_folder(group, error))
		return false;
	unlink(link); /* It may dangle. */
	/* perf reads the origin back from this very spelling. */
	g_autofree char *target = g_build_filename(UP_TO_ROOT, origin, build_id, NULL);
	return !symlink(target, link) || errno == EEXIST ||
	       error_set_errno(error, errno, "cannot create %s", link);
}

/* Moves an old-style entry, a plain file, into a folder of its name. */
static bool upgrade(const char *folder, const char *origin, GError **error)
{
	g_autofree char *aside = g_strconcat(folder, ".old", NULL);
	const char *name = g_str_equal(origin, ENTRY_KERNEL) ? "kallsyms"
			   : g_str_equal(origin, ENTRY_VDSO) ? "vdso"
							     : "elf";
	g_autofree char *inside = g_build_filename(aside, name, NULL);
	if (!store_make_folder(aside, error))
		return false;
	return (!rename(folder, inside) && !rename(aside, folder)) ||
	       error_set_errno(error, errno, "cannot turn %s into a folder", folder);
}

char *entry_create(const char *origin, const char *build_id, GError **error)
{
	if (!build_id_is_valid(build_id)) {
		error_set(error, ERROR_UNSUPPORTED, "%s has no build ID to file it under", origin);
		error_hint(error, "Link it with -Wl,--build-id.");
		return NULL;
	}
	g_autofree char *clean = g_canonicalize_filename(origin, "/");
	g_autofree char *folder = entry_folder_path(clean, build_id);
	if (g_file_test(folder, G_FILE_TEST_IS_REGULAR) && !upgrade(folder, origin, error))
		return NULL;
	if (!store_make_folder(folder, error) || !entry_link(clean, build_id, error))
		return NULL;
	return g_steal_pointer(&folder);
}

void entry_drop_if_empty(const char *origin, const char *build_id)
{
	g_autofree char *folder = entry_folder_path(origin, build_id);
	while (strlen(folder) > strlen(store_root()) && (!rmdir(folder) || errno == ENOENT))
		*strrchr(folder, '/') = '\0';
	g_autofree char *link = entry_link_path(build_id);
	if (!access(link, F_OK) || errno != ENOENT || unlink(link))
		return;
	g_autofree char *group = g_path_get_dirname(link);
	rmdir(group);
}
