#include "buildid-cache/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum {
	COPY_BLOCK = 256 * 1024
};

struct atomic_file {
	int descriptor;
	char *path;
	char *temporary; /* NULL while the file has no name, and once it has its own. */
};

static char *temporary_name(const char *path)
{
	return g_strdup_printf("%s.%08x.tmp", path, g_random_int());
}

atomic_file *atomic_file_new(const char *path, mode_t mode, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *temporary = NULL;
	int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (descriptor < 0 && errno == EOPNOTSUPP) { /* NFS homes. */
		temporary = temporary_name(path);
		descriptor = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	}
	if (descriptor < 0) {
		error_set_errno(error, errno, "cannot write %s", path);
		return NULL;
	}
	atomic_file *file = g_new(atomic_file, 1);
	*file = (atomic_file){ descriptor, g_strdup(path), g_steal_pointer(&temporary) };
	return file;
}

bool atomic_file_write(atomic_file *file, const void *data, size_t size, GError **error)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(file->descriptor, (const char *)data + done, size - done);
		if (written < 0 && errno != EINTR)
			return error_set_errno(error, errno, "cannot write %s", file->path);
		done += (size_t)MAX(written, 0);
	}
	return true;
}

bool atomic_file_copy(atomic_file *file, const char *source, GError **error)
{
	int input = open(source, O_RDONLY | O_CLOEXEC);
	if (input < 0)
		return error_set_errno(error, errno, "cannot read %s", source);
	g_autofree char *block = g_malloc(COPY_BLOCK);
	ssize_t size;
	bool ok = true;
	while (ok && (size = read(input, block, COPY_BLOCK)) != 0)
		ok = size < 0 ? errno == EINTR ||
					error_set_errno(error, errno, "cannot read %s", source)
			      : atomic_file_write(file, block, (size_t)size, error);
	close(input);
	return ok;
}

bool atomic_file_set_time(atomic_file *file, time_t seconds, GError **error)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_NOW }, { .tv_sec = seconds } };
	return !futimens(file->descriptor, times) ||
	       error_set_errno(error, errno, "cannot write %s", file->path);
}

bool atomic_file_publish(atomic_file *file, GError **error)
{
	if (!file->temporary) {
		g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", file->descriptor);
		if (!linkat(AT_FDCWD, self, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW))
			return true;
		/* A link cannot replace a file; a rename can. */
		file->temporary = temporary_name(file->path);
		if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
			return error_set_errno(error, errno, "cannot write %s", file->path);
	}
	if (rename(file->temporary, file->path))
		return error_set_errno(error, errno, "cannot write %s", file->path);
	g_clear_pointer(&file->temporary, g_free);
	return true;
}

void atomic_file_free(atomic_file *file)
{
	if (!file)
		return;
	if (file->temporary)
		unlink(file->temporary);
	close(file->descriptor);
	g_free(file->temporary);
	g_free(file->path);
	g_free(file);
}
