#include "tracefs/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define NAME_PREFIX "kp_tmp_"

struct instance {
	char *folder;
	int held;
};

instance *instance_new(tracefs *fs, GError **error)
{
	g_autofree char *name =
		g_strdup_printf("instances/" NAME_PREFIX "%d_%08x", getpid(), g_random_int());
	if (!tracefs_lock(fs, error))
		return NULL;
	g_autoptr(instance) own = g_new(instance, 1);
	*own = (instance){ tracefs_path(fs, name), -1 };
	if (!mkdir(own->folder, S_IRWXU))
		own->held = instance_open(own, "trace_options");
	if (own->held < 0)
		error_set_errno(error, errno, "cannot make the trace buffer %s", own->folder);
	tracefs_unlock(fs);
	return own->held < 0 ? NULL : g_steal_pointer(&own);
}

void instance_free(instance *own)
{
	if (!own)
		return;
	if (own->held >= 0)
		close(own->held);
	rmdir(own->folder);
	g_free(own->folder);
	g_free(own);
}

bool instance_write(const instance *own, const char *name, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(own->folder, name, NULL);
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	ssize_t written = fd;
	while (written >= 0 && *text && (written = write(fd, text, strlen(text))) > 0)
		text += written;
	if (*text)
		error_set_errno(error, errno, "cannot write to %s", path);
	if (fd >= 0)
		close(fd);
	return !*text;
}

int instance_open(const instance *own, const char *name)
{
	g_autofree char *path = g_build_filename(own->folder, name, NULL);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* The lock is held by whoever has made one and has not opened it yet. */
void instances_sweep(tracefs *fs)
{
	g_autofree char *parent = tracefs_path(fs, "instances");
	g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (!g_str_has_prefix(name, NAME_PREFIX) || !tracefs_lock(fs, NULL))
			continue;
		g_autofree char *path = g_build_filename(parent, name, NULL);
		rmdir(path);
		tracefs_unlock(fs);
	}
}
