#include "tracefs/access.h"

#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "config.h"

#define USUAL_MOUNT "/sys/kernel/tracing"
#define DEBUGFS_MOUNT "/sys/kernel/debug/tracing"

static bool has_capability(cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;
	cap_t capabilities = cap_get_proc();
	if (capabilities) {
		cap_get_flag(capabilities, capability, CAP_EFFECTIVE, &value);
		cap_free(capabilities);
	}
	return value == CAP_SET;
}

static bool file_holds(const char *path, const char *text)
{
	g_autofree char *contents = NULL;
	return g_file_get_contents(path, &contents, NULL, NULL) && strstr(contents, text);
}

static bool is_tracefs(const char *folder)
{
	struct statfs status;
	return !statfs(folder, &status) && status.f_type == TRACEFS_MAGIC;
}

static char *find_in_mount_table(void)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	if (!table)
		return NULL;
	char *folder = NULL;
	for (const struct mntent *entry; !folder && (entry = getmntent(table));) {
		/* An instance, mounted on its own, has no README and no probe files. */
		g_autofree char *readme = g_build_filename(entry->mnt_dir, "README", NULL);
		if (g_str_equal(entry->mnt_type, "tracefs") &&
		    (!access(readme, F_OK) || errno == EACCES))
			folder = g_strdup(entry->mnt_dir);
	}
	endmntent(table);
	return folder;
}

static void explain_no_mount(GError **error)
{
	if (!access("/proc/filesystems", R_OK) && !file_holds("/proc/filesystems", "tracefs")) {
		error_set(error, ERROR_UNSUPPORTED, "this kernel has no tracefs");
		error_hint(error,
			   "It must be built with CONFIG_FTRACE, and with CONFIG_KPROBE_EVENTS "
			   "or CONFIG_UPROBE_EVENTS for probes.");
		return;
	}
	error_set(error, ERROR_NOT_FOUND, "tracefs is not mounted");
	if (has_capability(CAP_SYS_ADMIN)) {
		error_hint(error, "Mount it: mount -t tracefs tracefs " USUAL_MOUNT);
		return;
	}
	error_hint(error, "Mount it, which needs CAP_SYS_ADMIN: sudo mount -t tracefs tracefs %s",
		   USUAL_MOUNT);
	if (!geteuid())
		error_hint(error, "This process is root without that capability. In a container, "
				  "have the host's " USUAL_MOUNT " bound into it.");
}

char *access_find_mount(GError **error)
{
	if (is_tracefs(USUAL_MOUNT))
		return g_strdup(USUAL_MOUNT);
	char *folder = find_in_mount_table();
	if (folder)
		return folder;
	/* A mounted debugfs provides it here on demand. */
	if (!access(DEBUGFS_MOUNT "/README", F_OK))
		return g_strdup(DEBUGFS_MOUNT);
	/* Where a static kp is needed, there may be no mount command. */
	if (KP_STATIC &&
	    !mount("tracefs", USUAL_MOUNT, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL)) {
		log_verbose("Mounted tracefs on " USUAL_MOUNT);
		return g_strdup(USUAL_MOUNT);
	}
	explain_no_mount(error);
	return NULL;
}

static void hint_permission(const char *path, GError **error)
{
	if (has_capability(CAP_DAC_OVERRIDE)) {
		error_hint(error,
			   "This process has CAP_DAC_OVERRIDE, so it is in a user namespace, "
			   "or SELinux or AppArmor forbids it.");
		error_hint(error, "Run kp as the host's root, or look in the audit log.");
		return;
	}
	struct stat status;
	if (!stat(path, &status))
		error_hint(error, "It has mode %04o, owner %u and group %u.",
			   status.st_mode & 07777, status.st_uid, status.st_gid);
	error_hint(error, "This process is user %u and lacks CAP_DAC_OVERRIDE%s. Run kp with sudo.",
		   geteuid(), has_capability(CAP_PERFMON) ? " (CAP_PERFMON is not enough)" : "");
}

bool access_explain(const char *verb, const char *path, int number, GError **error)
{
	if (number == EPERM && file_holds("/sys/kernel/security/lockdown", "[confidentiality]")) {
		error_set(error, ERROR_PERMISSION,
			  "cannot %s %s: the kernel is locked down for confidentiality", verb,
			  path);
		return error_hint(error,
				  "Not even root may trace then. Boot with lockdown=integrity.");
	}
	error_set_errno(error, number, "cannot %s %s", verb, path);
	if (number == EACCES)
		hint_permission(path, error);
	else if (number == EPERM)
		error_hint(error, "Kernel lockdown (see dmesg), a security module or a container's "
				  "rules forbid it.");
	else if (number == EROFS)
		error_hint(error, "Make the mount writable: mount -o remount,rw %s", USUAL_MOUNT);
	return false;
}
