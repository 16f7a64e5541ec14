#include "cli/bare_root.h"

#include <errno.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

enum {
	FOLDER_MODE = 0555,
	FLAGS = MS_NOSUID | MS_NODEV | MS_NOEXEC,
};

static struct needed_mount {
	const char *folder, *type;
	long magic;
	int layers; /* How many mounts kp has put there. */
} needed[] = {
	{ "/proc", "proc", PROC_SUPER_MAGIC },
	{ "/sys", "sysfs", SYSFS_MAGIC },
};

static pid_t owner;

static bool is_mounted(const struct needed_mount *wanted)
{
	struct statfs status;
	return !statfs(wanted->folder, &status) && status.f_type == wanted->magic;
}

static void unmount_all(void)
{
	for (size_t i = 0; getpid() == owner && i < G_N_ELEMENTS(needed); i++)
		while (needed[i].layers--)
			umount2(needed[i].folder, MNT_DETACH);
}

static bool add_layer(struct needed_mount *wanted, const char *type, unsigned long flags)
{
	bool is_added = !mount(type, wanted->folder, type, FLAGS | flags, NULL);
	wanted->layers += is_added;
	return is_added;
}

/*
 * A chroot's own mount cannot be made private, so the first mount in it may show outside too. That
 * is an empty one, which can be made private, and so hides the real one on top of it.
 */
static bool mount_privately(struct needed_mount *wanted, GError **error)
{
	if ((!mkdir(wanted->folder, FOLDER_MODE) || errno == EEXIST) &&
	    add_layer(wanted, "tmpfs", MS_RDONLY) &&
	    !mount(NULL, wanted->folder, NULL, MS_PRIVATE, NULL) &&
	    add_layer(wanted, wanted->type, 0)) {
		log_verbose("Mounted %s for this run", wanted->folder);
		return true;
	}
	error_set_errno(error, errno, "%s is not mounted, and kp cannot mount it", wanted->folder);
	return error_hint(error,
			  "Make the folder, or from outside this root: mount -t %s %s ROOT%s",
			  wanted->type, wanted->type, wanted->folder);
}

bool bare_root_furnish(GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
		if (is_mounted(&needed[i]))
			continue;
		if (!owner && unshare(CLONE_NEWNS))
			return true;
		if (!owner)
			atexit(unmount_all);
		owner = getpid();
		if (!mount_privately(&needed[i], error))
			return false;
	}
	return true;
}
