#include "tracefs/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "tracefs/access.h"

enum {
	LOCK_POLL_MICROSECONDS = 2000,
	LOCK_MOST_SECONDS = 120,
};

struct tracefs {
	char *folder;
	int descriptor;
	unsigned locks;
	bool features_known;
	struct tracefs_features features;
};

tracefs *tracefs_open(GError **error)
{
	g_autofree char *folder = access_find_mount(error);
	if (!folder)
		return NULL;
	int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (descriptor < 0) {
		access_explain("open", folder, errno, error);
		return NULL;
	}
	tracefs *fs = g_new0(tracefs, 1);
	fs->folder = g_strdup(folder);
	fs->descriptor = descriptor;
	return fs;
}

void tracefs_free(tracefs *fs)
{
	if (!fs)
		return;
	/* Closing is not enough while a forked child shares the descriptor. */
	if (fs->locks)
		flock(fs->descriptor, LOCK_UN);
	close(fs->descriptor);
	g_free(fs->folder);
	g_free(fs);
}

const char *tracefs_folder(const tracefs *fs)
{
	return fs->folder;
}

char *tracefs_path(const tracefs *fs, const char *name)
{
	return g_build_filename(fs->folder, name, NULL);
}

const struct tracefs_features *tracefs_get_features(tracefs *fs)
{
	if (!fs->features_known) {
		g_autofree char *readme = tracefs_read(fs, "README", NULL, NULL);
		fs->features = tracefs_features_parse(readme ? readme : "");
		if (!readme)
			fs->features = tracefs_features_default(fs->features.arch);
		fs->features_known = true;
	}
	return &fs->features;
}

char *tracefs_read(const tracefs *fs, const char *name, size_t *size, GError **error)
{
	g_autofree char *path = tracefs_path(fs, name);
	/* GLib's errors lose the errno, which tells lockdown from a lack of permission. */
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0) {
		access_explain("read", path, errno, error);
		return NULL;
	}
	g_autoptr(GString) text = g_string_new(NULL);
	char buffer[16384];
	ssize_t count;
	while ((count = read(descriptor, buffer, sizeof(buffer))) > 0 || (count && errno == EINTR))
		g_string_append_len(text, buffer, MAX(count, 0));
	int number = errno;
	close(descriptor);
	if (count < 0) {
		access_explain("read", path, number, error);
		return NULL;
	}
	if (size)
		*size = text->len;
	return g_string_free(g_steal_pointer(&text), FALSE);
}

/* The lock is on the mount's root, which is one inode in every mount namespace. */
bool tracefs_lock(tracefs *fs, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + (gint64)LOCK_MOST_SECONDS * G_USEC_PER_SEC;
	for (bool first = true; !fs->locks && flock(fs->descriptor, LOCK_EX | LOCK_NB);
	     first = false) {
		if (errno != EWOULDBLOCK)
			return error_set_errno(error, errno, "cannot lock %s", fs->folder);
		if (first)
			log_verbose("Waiting for another kp to finish changing probes");
		if (g_get_monotonic_time() > deadline) {
			error_set(error, ERROR_BUSY, "another process has kept %s locked for %d s",
				  fs->folder, LOCK_MOST_SECONDS);
			return error_hint(error,
					  "It may be a kp that was stopped; lslocks shows it.");
		}
		g_usleep(LOCK_POLL_MICROSECONDS);
	}
	fs->locks++;
	return true;
}

void tracefs_unlock(tracefs *fs)
{
	if (fs->locks && !--fs->locks)
		flock(fs->descriptor, LOCK_UN);
}
