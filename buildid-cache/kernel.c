/* Finds a vmlinux. */
#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/package.h"
#include "buildid-cache/root.h"
#include "elf/running_kernel.h"

/* What comes before and after the release, in the places that distributions and kbuild use. */
static const char *const places[][2] = {
	{ "/usr/lib/debug/boot/vmlinux-", "" },
	{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
	{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	{ "/lib/modules/", "/build/vmlinux" },
	{ "/lib/modules/", "/vmlinux" },
	{ "/boot/vmlinux-", "" },
};

static char *running_release(void)
{
	struct utsname names = { 0 };
	uname(&names);
	return g_strdup(names.release);
}

static bool try_places(hunt *state, const char *root, const char *release)
{
	for (size_t i = 0; release && i < G_N_ELEMENTS(places); i++)
		hunt_try(state, root, "%s%s%s", places[i][0], release, places[i][1]);
	if (release && !state->build_id)
		return state->found; /* The rest could be any kernel. */
	hunt_try(state, root, "/boot/vmlinux");
	return hunt_try(state, root, root ? "/vmlinux" : "vmlinux");
}

static bool is_running(const char *build_id)
{
	g_autofree char *running = running_kernel_build_id(NULL);
	return build_id && !g_strcmp0(build_id, running);
}

/*
 * A vmlinux with DWARF is best. One without still has symbols, BTF and code, and it supplies the
 * code that a pure debug file lacks.
 */
static image *find_build(const struct search *search, const char *release, const char *build_id)
{
	g_auto(hunt) debug = hunt_start(search, build_id, HUNT_DWARF);
	g_auto(hunt) code = hunt_start(search, build_id, HUNT_CODE);
	if (try_places(&debug, search->symfs, release) && file_has_code(debug.found))
		code.found = g_steal_pointer(&debug.found);
	try_places(&code, search->symfs, release);

	image *found = image_new(IMAGE_KERNEL, g_steal_pointer(&code.found));
	const elf_file *best = found->code ? found->code : debug.found;
	if (!found->build_id)
		found->build_id = g_strdup(best ? elf_file_build_id(best) : build_id);
	found->release = g_strdup(release);
	found->path = best ? g_strdup(elf_file_path(best))
			   : g_strconcat("kernel ", release ? release : "", NULL);
	debug.build_id = found->build_id;
	image_attach_debug(found, &debug);
	if (found->code) {
		g_free(found->path);
		found->path = g_strdup(elf_file_path(found->code));
		log_verbose("Using %s", found->path);
	}
	return found;
}

static elf_file *open_vmlinux(const char *path, GError **error)
{
	g_autoptr(elf_file) file = image_file_open(path, error);
	if (!file) {
		if (strstr(path, "vmlinuz") || strstr(path, "bzImage"))
			error_hint(error,
				   "A boot image has no symbols; -k takes the vmlinux file.");
		return NULL;
	}
	const char *option = NULL;
	if (elf_file_header(file)->e_type == ET_REL)
		option = "a module with -m";
	else if (elf_file_section_named(file, ".interp") ||
		 elf_file_section_named(file, ".gnu.version_r"))
		option = "a program or library with -x";
	if (!option)
		return g_steal_pointer(&file);
	error_set(error, ERROR_BAD_DATA, "%s is not a kernel", path);
	error_hint(error, "Name %s.", option);
	return NULL;
}

static image *open_given(const struct search *search, GError **error)
{
	elf_file *file = open_vmlinux(search->vmlinux, error);
	if (!file)
		return NULL;
	image *found = image_new(IMAGE_KERNEL, file);
	found->path = g_canonicalize_filename(search->vmlinux, NULL);
	found->running = is_running(found->build_id);
	if (found->running)
		found->release = running_release();
	g_auto(hunt) debug = hunt_start(search, found->build_id, HUNT_DWARF);
	if (!elf_file_has_dwarf(file) && found->build_id)
		try_places(&debug, search->symfs, image_release(found));
	image_attach_debug(found, &debug);
	return found;
}

static void add_releases(GPtrArray *releases, const char *root, const char *inside,
			 const char *prefix)
{
	g_autofree char *path = root_reach(root, inside);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (!g_str_has_prefix(name, prefix) || g_str_has_suffix(name, ".debug"))
			continue;
		name += strlen(prefix);
		if (g_ascii_isdigit(*name) &&
		    !g_ptr_array_find_with_equal_func(releases, name, g_str_equal, NULL))
			g_ptr_array_add(releases, g_strdup(name));
	}
}

/* The running release if @root has it, else the only one there; NULL if it has none. */
static bool release_under(const char *root, char **release, GError **error)
{
	if (!g_file_test(root, G_FILE_TEST_IS_DIR))
		return error_set(error, ERROR_NOT_FOUND, "--symfs %s is not a folder", root);
	g_autoptr(GPtrArray) releases = g_ptr_array_new_with_free_func(g_free);
	add_releases(releases, root, "/usr/lib/debug/boot", "vmlinux-");
	add_releases(releases, root, "/usr/lib/debug/lib/modules", "");
	add_releases(releases, root, "/lib/modules", "");
	add_releases(releases, root, "/boot", "vmlinux-");
	g_autofree char *running = running_release();
	if (g_ptr_array_find_with_equal_func(releases, running, g_str_equal, NULL)) {
		*release = g_steal_pointer(&running);
	} else if (releases->len == 1) {
		*release = g_strdup(releases->pdata[0]);
	} else if (releases->len) {
		g_ptr_array_sort(releases, text_compare_indirect);
		g_autofree char *list = text_list(releases, 8);
		error_set(error, ERROR_NOT_FOUND, "%s holds several kernels: %s", root, list);
		return error_hint(error, "Choose one by naming its vmlinux with -k.");
	}
	return true;
}

static image *find_running(const struct search *search)
{
	g_autofree char *release = running_release();
	g_autofree char *build_id = running_kernel_build_id(NULL);
	image *found =
		build_id ? find_build(search, release, build_id) : image_new(IMAGE_KERNEL, NULL);
	if (!build_id) {
		found->release = g_strdup(release);
		found->path = g_strconcat("kernel ", release, NULL);
		error_set(
			&found->no_debug, ERROR_NOT_FOUND,
			"no vmlinux can be matched to the running kernel, as its build ID is unknown");
		error_hint(&found->no_debug, "It is in /sys/kernel/notes; is /sys mounted?");
	}
	found->running = true;
	return found;
}

image *image_find_kernel_build(const struct search *search, const char *release,
			       const char *build_id, GError **error)
{
	g_autoptr(image) found =
		search->vmlinux ? open_given(search, error) : find_build(search, release, build_id);
	if (!found)
		return NULL;
	if (!found->code) {
		image_need_debug(found, error);
		return NULL;
	}
	if (build_id && g_strcmp0(found->build_id, build_id)) {
		error_set(error, ERROR_BAD_DATA, "%s is another build: %s, not %s", found->path,
			  found->build_id ? found->build_id : "no ID", build_id);
		package_hint_kernel(release, error);
		return NULL;
	}
	found->running = is_running(found->build_id);
	return g_steal_pointer(&found);
}

image *image_find_kernel(const struct search *search, GError **error)
{
	if (search->vmlinux)
		return open_given(search, error);
	if (!search->symfs)
		return find_running(search);

	g_autofree char *release = NULL;
	if (!release_under(search->symfs, &release, error))
		return NULL;
	g_autofree char *running = running_release();
	if (release && !g_str_equal(release, running))
		return image_find_kernel_build(search, release, NULL, error);
	g_autoptr(image) live = find_running(search);
	image *other = live->code ? NULL : image_find_kernel_build(search, release, NULL, NULL);
	return other ? other : g_steal_pointer(&live);
}

bool kernel_choose_release(const struct search *search, char **release, char **root, GError **error)
{
	if (search->vmlinux) {
		elf_file *file = open_vmlinux(search->vmlinux, error);
		if (!file)
			return false;
		g_autoptr(image) kernel = image_new(IMAGE_KERNEL, file);
		*release = g_strdup(image_release(kernel));
		if (!*release)
			return error_set(error, ERROR_BAD_DATA, "%s does not name its release",
					 search->vmlinux);
	} else if (search->symfs && !release_under(search->symfs, release, error)) {
		return false;
	}
	if (!*release)
		*release = running_release();
	if (search->symfs || !search->vmlinux)
		*root = g_strdup(search->symfs ? search->symfs : "");
	else
		*root = root_of_kernel_file(search->vmlinux);
	return true;
}
