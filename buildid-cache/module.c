/* Finds a module and its debug file. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/modinfo.h"
#include "buildid-cache/module_list.h"
#include "buildid-cache/root.h"
#include "buildid-cache/store.h"
#include "elf/running_kernel.h"

static const char *const endings[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz", ".ko.debug" };

static const char *ending_of(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(path, endings[i]))
			return endings[i];
	return NULL;
}

/* Tries the other files of the module that is installed at @path, or whose debug file that is. */
static bool try_twins(hunt *state, const char *path)
{
	const char *ending = path ? ending_of(path) : NULL;
	const char *inside = ending ? g_strrstr(path, "/lib/modules/") : NULL;
	if (!inside)
		return state->found;
	g_autofree char *stem = g_strndup(inside, strlen(inside) - strlen(ending));
	g_autoptr(GString) root = g_string_new_len(path, inside - path);
	static const char *const outer[] = { "/usr", "/usr/lib/debug" };
	for (size_t i = 0; i < G_N_ELEMENTS(outer); i++)
		if (g_str_has_suffix(root->str, outer[i]))
			g_string_truncate(root, root->len - strlen(outer[i]));

	if (state->need == HUNT_CODE) {
		for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
			hunt_try(state, root->str, "%s%s", stem, endings[i]);
		return state->found;
	}
	hunt_try(state, root->str, "/usr/lib/debug%s.ko", stem);
	hunt_try(state, root->str, "/usr/lib/debug%s.ko.debug", stem);
	return hunt_try(state, root->str, "/usr/lib/debug/usr%s.ko.debug", stem);
}

/*
 * Inflating a module only to learn its build ID takes longer than a whole query. So the cache
 * keeps, under that ID, an empty file whose name says which compressed file had it.
 */
static char *stamp_of(const char *path)
{
	struct stat status;
	if (g_str_has_suffix(path, ".ko") || stat(path, &status))
		return NULL;
	return g_strdup_printf("file-1-%jx-%jx-%jx-%jx.%lx", (uintmax_t)status.st_dev,
			       (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
			       (uintmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static elf_file *open_stamped_twin(const struct search *search, const char *path, const char *stamp)
{
	g_auto(hunt) twin = hunt_start(search, NULL, HUNT_DWARF);
	if (!try_twins(&twin, path) || !file_has_code(twin.found))
		return NULL;
	g_autoptr(GBytes) seen = store_load(elf_file_build_id(twin.found), stamp);
	return seen ? g_steal_pointer(&twin.found) : NULL;
}

static char *installed_path(const struct search *search, const image *found)
{
	g_autofree char *root = search->vmlinux ? root_of_kernel_file(search->vmlinux) : NULL;
	if (!found->release)
		return NULL;
	return module_list_find(search->symfs ? search->symfs : root, found->release,
				found->module);
}

static void attach_files(const struct search *search, image *found, hunt *debug)
{
	if ((!found->code || !elf_file_has_dwarf(found->code)) && found->build_id &&
	    !try_twins(debug, found->path)) {
		g_autofree char *installed = installed_path(search, found);
		try_twins(debug, installed);
	}
	image_attach_debug(found, debug);
	if (!found->debug || file_has_code(found->code))
		return;
	g_auto(hunt) code = hunt_start(search, found->build_id, HUNT_CODE);
	if (found->code == found->debug && try_twins(&code, found->path))
		found->code = g_steal_pointer(&code.found);
}

image *module_image_new(const struct search *search, elf_file *file, const char *path)
{
	image *found = image_new(IMAGE_MODULE, file);
	found->path = g_canonicalize_filename(path ? path : elf_file_path(file), NULL);
	found->module = module_info(file, "name");
	if (!found->module)
		found->module = module_name_of_path(found->path);
	found->release = module_info(file, "vermagic");
	if (found->release)
		found->release[strcspn(found->release, " ")] = '\0';
	g_autofree char *loaded = running_kernel_build_id(found->module);
	found->running = loaded && !g_strcmp0(loaded, found->build_id);
	g_auto(hunt) debug = hunt_start(search, found->build_id, HUNT_DWARF);
	attach_files(search, found, &debug);
	log_verbose("Using %s for the module %s", elf_file_path(found->code), found->module);
	return found;
}

static image *open_path(const struct search *search, const char *typed, GError **error)
{
	g_autofree char *path = g_canonicalize_filename(typed, NULL);
	g_autofree char *stamp = stamp_of(path);
	elf_file *twin = stamp ? open_stamped_twin(search, path, stamp) : NULL;
	if (twin)
		return module_image_new(search, twin, path);

	g_autoptr(elf_file) file = image_file_open(typed, error);
	if (!file)
		return NULL;
	if (elf_file_header(file)->e_type != ET_REL) {
		error_set(error, ERROR_BAD_DATA, "%s is not a kernel module", typed);
		error_hint(error, "Name a program or library with -x, and a vmlinux with -k.");
		return NULL;
	}
	image *found = module_image_new(search, g_steal_pointer(&file), path);
	if (stamp && found->debug && found->debug != found->code)
		store_save(found->build_id, stamp, NULL, 0, NULL);
	return found;
}

/* The build that is loaded counts, even if the installed file has been upgraded since. */
static image *find_loaded(const struct search *search, const char *name, const char *build_id,
			  const char *release, const char *path)
{
	g_auto(hunt) debug = hunt_start(search, build_id, HUNT_DWARF);
	if (try_twins(&debug, path))
		return module_image_new(search, g_steal_pointer(&debug.found), path);
	g_auto(hunt) code = hunt_start(search, build_id, HUNT_CODE);
	if ((path && hunt_try(&code, NULL, "%s", path)) || hunt_try_cache(&code))
		return module_image_new(search, g_steal_pointer(&code.found), path);

	image *found = image_new(IMAGE_MODULE, NULL);
	found->build_id = g_strdup(build_id);
	found->path = g_strdup(name);
	found->module = g_strdup(name);
	found->release = g_strdup(release);
	found->running = true;
	image_attach_debug(found, &debug);
	hunt_explain(&code, &found->no_debug);
	return found;
}

static image *open_installed(const struct search *search, const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		return open_path(search, path, error);
	/* modules.order leaves out the compression, and the debug package may be alone. */
	g_auto(hunt) state = hunt_start(search, NULL, HUNT_CODE);
	if (!try_twins(&state, path)) {
		state.need = HUNT_DWARF;
		try_twins(&state, path);
	}
	if (state.found)
		return module_image_new(search, g_steal_pointer(&state.found), path);
	error_set(error, ERROR_NOT_FOUND, "the module %s is listed but not installed", path);
	hunt_explain(&state, error);
	return NULL;
}

static image *find_named(const struct search *search, const char *name, GError **error)
{
	g_autofree char *release = NULL;
	g_autofree char *root = NULL;
	if (!kernel_choose_release(search, &release, &root, error))
		return NULL;
	g_autofree char *path =
		search->vmlinux ? module_list_find_built(search->vmlinux, name) : NULL;
	if (!path)
		path = module_list_find(root, release, name);

	bool live = !search->symfs && !search->vmlinux;
	g_autofree char *loaded = live ? running_kernel_build_id(name) : NULL;
	if (loaded)
		return find_loaded(search, name, loaded, release, path);
	if (path)
		return open_installed(search, path, error);
	module_list_explain(root, release, name, error);
	return NULL;
}

image *image_find_module(const struct search *search, const char *name, GError **error)
{
	if (strchr(name, '/') || (strchr(name, '.') && g_file_test(name, G_FILE_TEST_IS_REGULAR)))
		return open_path(search, name, error);
	g_autofree char *plain = module_name_of_path(name);
	if (*plain)
		return find_named(search, plain, error);
	error_set(error, ERROR_USAGE, "'%s' is not the name of a module", name);
	return NULL;
}

GPtrArray *image_list_modules(const struct search *search)
{
	g_autofree char *release = NULL;
	g_autofree char *root = NULL;
	if (!kernel_choose_release(search, &release, &root, NULL))
		return g_ptr_array_new();
	return module_list_names(root, release);
}
