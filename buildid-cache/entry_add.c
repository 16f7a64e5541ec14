/* Puts files into entries. */
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/scratch.h"
#include "buildid-cache/atomic.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/markers.h"
#include "buildid-cache/root.h"
#include "buildid-cache/store.h"
#include "elf/kallsyms.h"
#include "elf/running_kernel.h"

static bool holds_build(const char *path, const char *build_id)
{
	g_autoptr(elf_file) file = store_has(path) ? elf_file_open(path, NULL) : NULL;
	return file && !g_strcmp0(elf_file_build_id(file), build_id);
}

/*
 * A hard link changes when its file is overwritten in place, as by cp. Package managers replace
 * files instead. A link would also keep a setuid program usable after its upgrade.
 */
static bool may_link(const char *path, const struct stat *status)
{
	return g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/") &&
	       !status->st_uid && !(status->st_mode & (S_ISUID | S_ISGID | S_IWGRP | S_IWOTH));
}

static bool copy_to(const char *path, const char *source, mode_t mode, GError **error)
{
	g_autoptr(atomic_file) copy = atomic_file_new(path, mode, error);
	return copy && atomic_file_copy(copy, source, error) && atomic_file_publish(copy, error);
}

static bool keep(const char *folder, const char *name, const elf_file *file, bool refresh,
		 GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	if (!refresh && holds_build(path, elf_file_build_id(file)))
		return true;
	const char *source = elf_file_path(file);
	struct stat status;
	if (stat(source, &status))
		return error_set_errno(error, errno, "cannot read %s", source);
	if (may_link(source, &status) &&
	    !linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return true;
	if (!copy_to(path, source, (status.st_mode & 0755) | S_IRUSR, error))
		return false;
	if (holds_build(path, elf_file_build_id(file)))
		return true;
	unlink(path);
	return error_set(error, ERROR_BAD_DATA, "%s changed while it was being copied", source);
}

static bool add_files(const char *origin, elf_file *file, elf_file *debug, bool refresh,
		      GError **error)
{
	g_autoptr(store_lock) lock = store_lock_take(error);
	g_autofree char *folder =
		lock ? entry_create(origin, elf_file_build_id(file), error) : NULL;
	if (!folder)
		return false;
	/* Searches follow the link, so a build that is added under two paths is kept once. */
	g_autofree char *linked = entry_link_path(elf_file_build_id(file));
	bool has_code = file_has_code(file);
	bool ok = keep(linked, has_code ? "elf" : "debug", file, refresh, error) &&
		  (!debug || debug == file || keep(linked, "debug", debug, refresh, error)) &&
		  (!has_code || markers_record(folder, origin, file, debug, refresh, error));
	entry_drop_if_empty(origin, elf_file_build_id(file));
	return ok;
}

bool entry_add_file(const char *path, const char *build_id, GError **error)
{
	g_autofree char *root = root_of_process_path(path);
	g_autofree char *origin = root_resolve(root, path + (root ? strlen(root) : 0));
	if (!origin)
		return error_set_errno(error, errno, "cannot open %s", path);
	g_autofree char *reached = root_reach(root, origin);
	g_autoptr(elf_file) file = elf_file_open(reached, error);
	if (!file)
		return false;
	if (build_id && g_strcmp0(build_id, elf_file_build_id(file)))
		return error_set(error, ERROR_BAD_DATA, "%s is no longer build %s", path, build_id);
	return add_files(origin, file, NULL, false, error);
}

bool entry_add_image(const image *found, bool refresh, GError **error)
{
	if (!add_files(found->path, found->code, found->debug, refresh, error))
		return false;
	return !found->shared ||
	       add_files(elf_file_path(found->shared), found->shared, NULL, refresh, error);
}

bool entry_add_kallsyms(GError **error)
{
	g_autofree char *build_id = running_kernel_build_id(NULL);
	g_autofree char *kept = entry_find_file(build_id, "kallsyms");
	if (kept)
		return true;
	uint64_t address = 0;
	if (!kallsyms_find(KALLSYMS_PATH, "_stext", &address, error))
		return false; /* A list of zeros would stay, and hide a later good one. */
	g_autoptr(store_lock) lock = store_lock_take(error);
	g_autofree char *folder = lock ? entry_create(ENTRY_KERNEL, build_id, error) : NULL;
	if (!folder)
		return false;
	g_autofree char *link = entry_link_path(build_id);
	g_autofree char *path = g_build_filename(link, "kallsyms", NULL);
	return copy_to(path, KALLSYMS_PATH, 0600, error);
}

static char *build_id_in_memory(struct bytes contents, GError **error)
{
	g_autoptr(scratch_file) copy = scratch_file_new(contents, "the vDSO", error);
	g_autoptr(elf_file) file = copy ? elf_file_open(copy->path, error) : NULL;
	if (file && !elf_file_build_id(file))
		error_set(error, ERROR_UNSUPPORTED, "the vDSO has no build ID");
	return file ? g_strdup(elf_file_build_id(file)) : NULL;
}

char *entry_add_vdso(GError **error)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header) {
		error_set(error, ERROR_NOT_FOUND, "this kernel maps no vDSO");
		return NULL;
	}
	/* The section table comes last. */
	struct bytes contents = { (const uint8_t *)header,
				  header->e_shoff + header->e_shnum * header->e_shentsize };
	g_autofree char *build_id = build_id_in_memory(contents, error);
	g_autofree char *kept = entry_find_file(build_id, "vdso");
	if (!build_id || kept)
		return g_steal_pointer(&build_id);
	g_autoptr(store_lock) lock = store_lock_take(error);
	g_autofree char *folder = lock ? entry_create(ENTRY_VDSO, build_id, error) : NULL;
	if (!folder)
		return NULL;
	g_autofree char *path = g_build_filename(folder, "vdso", NULL);
	g_autoptr(atomic_file) file = atomic_file_new(path, 0644, error);
	if (!file || !atomic_file_write(file, contents.data, contents.size, error) ||
	    !atomic_file_publish(file, error))
		return NULL;
	return g_steal_pointer(&build_id);
}
