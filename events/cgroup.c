#include "events/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

bool cgroups_assign(GPtrArray *events, const char *names, GError **error)
{
	g_auto(GStrv) list = g_strsplit(names, ",", -1);
	guint count = g_strv_length(list);
	if (count > events->len) {
		error_set(error, ERROR_USAGE, "-G has %u entries for %u event%s", count,
			  events->len, text_plural(events->len));
		return error_hint(error, "Each entry is for one event. To watch an event in two "
					 "cgroups, give it twice: -e cs,cs -G a,b");
	}
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		guint entry = count == 1 ? 0 : i;
		if (entry < count && *list[entry])
			event->cgroup = g_strdup(list[entry]);
		if (event->leader && g_strcmp0(event->cgroup, event->leader->cgroup))
			return error_set(
				error, ERROR_USAGE,
				"'%s' and '%s' are in one {group}, so they need one cgroup",
				event->leader->name, event->name);
	}
	return true;
}

/* The perf_event controller's own version 1 hierarchy if there is one, or else version 2. */
static char *find_root(GError **error)
{
	const char *mounts = "/proc/self/mounts";
	FILE *table = setmntent(mounts, "re");
	if (!table) {
		error_set_errno(error, errno, "cannot read %s", mounts);
		return NULL;
	}
	char *root = NULL;
	for (const struct mntent *mount; (mount = getmntent(table));) {
		if (g_str_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event")) {
			g_free(root);
			root = g_strdup(mount->mnt_dir);
			break;
		}
		if (!root && g_str_equal(mount->mnt_type, "cgroup2"))
			root = g_strdup(mount->mnt_dir);
	}
	endmntent(table);
	if (!root) {
		error_set(error, ERROR_NOT_FOUND,
			  "no cgroup file system with perf_event is mounted");
		error_hint(error, "Mount one: sudo mount -t cgroup2 none /sys/fs/cgroup");
	}
	return root;
}

int cgroup_open(const char *name, GError **error)
{
	g_autofree char *root = find_root(error);
	if (!root)
		return -1;
	g_autofree char *path =
		g_str_has_prefix(name, root) ? g_strdup(name) : g_build_filename(root, name, NULL);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		error_set_errno(error, errno, "cannot open the cgroup '%s'", name);
		error_hint(error, "Cgroups are the folders below %s.", root);
	}
	return fd;
}
