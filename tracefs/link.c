#include "tracefs/link.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "tracefs/name.h"

enum {
	HASH_DIGITS = 32
};

/* Only root can write to /run, and it is emptied at boot, as the probes are. */
char *link_state_path(const tracefs *fs, const char *name)
{
	struct statfs status;
	if (!statfs(tracefs_folder(fs), &status) && status.f_type != TRACEFS_MAGIC)
		return tracefs_path(fs, name);
	return g_build_filename("/run/kp", name, NULL);
}

static char *link_folder(const tracefs *fs)
{
	return link_state_path(fs, "links");
}

char *link_make(const tracefs *fs, const char *path, GError **error)
{
	g_autofree char *here = g_get_current_dir();
	g_autofree char *target = g_build_filename(*path == '/' ? "/" : here, path, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
	g_autofree char *base = g_path_get_basename(target);
	g_autofree char *label = name_make(NAME_ARGUMENT, base, NULL);
	g_autofree char *folder = link_folder(fs);
	g_autofree char *link = g_strdup_printf("%s/%.*s-%s", folder, HASH_DIGITS, hash, label);

	g_autofree char *present = g_file_read_link(link, NULL);
	if (!g_strcmp0(present, target) ||
	    (!g_mkdir_with_parents(folder, 0755) && !symlink(target, link)))
		return g_steal_pointer(&link);
	error_set_errno(error, errno,
			"tracefs cannot take the space or special character in '%s', and no link "
			"to it can be made in %s",
			path, folder);
	error_hint(error, "Run kp as root, or give the file a hard link with a plain name.");
	return NULL;
}

char *link_resolve(const tracefs *fs, const char *path)
{
	if (!strstr(path, "/links/"))
		return NULL;
	g_autofree char *folder = link_folder(fs);
	g_autofree char *parent = g_path_get_dirname(path);
	return g_str_equal(parent, folder) ? g_file_read_link(path, NULL) : NULL;
}

void link_remove_unused(const tracefs *fs)
{
	g_autofree char *folder = link_folder(fs);
	g_autoptr(GDir) links = g_dir_open(folder, 0, NULL);
	g_autofree char *probes = links ? tracefs_read(fs, "uprobe_events", NULL, NULL) : NULL;
	for (const char *name; probes && (name = g_dir_read_name(links));) {
		g_autofree char *link = g_build_filename(folder, name, NULL);
		if (!strstr(probes, link))
			unlink(link);
	}
}
