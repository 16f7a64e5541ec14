#include "perfdata/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

enum {
	STALL_MS = 1000,
	READER_PAUSE_US = 10000,
};

/* A pipe is opened anew: O_NONBLOCK on a mere copy would also apply to the command's writes. */
static bool copy_stdout(output *out, GError **error)
{
	struct stat status;
	if (!fstat(STDOUT_FILENO, &status) && S_ISFIFO(status.st_mode))
		out->fd = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	if (out->fd < 0)
		out->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return out->fd >= 0 || error_set_errno(error, errno, "cannot write to standard output");
}

static bool is_asked_to_end(void)
{
	sigset_t waiting;
	return !sigpending(&waiting) &&
	       (sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM) ||
		sigismember(&waiting, SIGHUP) || sigismember(&waiting, SIGQUIT));
}

/* Signals are blocked, so a plain open() of a FIFO could wait for its reader for ever. */
static int open_to_write(const char *path, int flags)
{
	struct stat status;
	for (;; g_usleep(READER_PAUSE_US)) {
		int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | flags, S_IRUSR | S_IWUSR);
		if (fd >= 0 || errno != ENXIO || stat(path, &status) || !S_ISFIFO(status.st_mode))
			return fd;
		if (is_asked_to_end()) {
			errno = EINTR;
			return -1;
		}
	}
}

static bool open_stdout(output *out, GError **error)
{
	if (isatty(STDOUT_FILENO)) {
		error_set(error, ERROR_USAGE, "a recording cannot be written to a terminal");
		return error_hint(error, "Pipe it to a reader: ... -o - | kp script -i -");
	}
	return copy_stdout(out, error);
}

static bool open_path(output *out, GError **error)
{
	struct stat status;
	bool exists = !stat(out->path, &status);
	/* /dev/stdout and /dev/fd/N may lead to a file, but are not kp's to rename. */
	bool names_descriptor = g_str_has_prefix(out->path, "/dev/std") ||
				g_str_has_prefix(out->path, "/dev/fd/") ||
				g_str_has_prefix(out->path, "/proc/");
	out->is_file = !exists || (S_ISREG(status.st_mode) && !names_descriptor);
	if (exists && out->is_file && !status.st_size) {
		unlink(out->path); /* Not worth losing PATH.old for. */
	} else if (exists && out->is_file) {
		g_autofree char *old = g_strconcat(out->path, ".old", NULL);
		if (rename(out->path, old))
			return error_set_errno(error, errno, "cannot rename %s to %s", out->path,
					       old);
		out->old_path = g_steal_pointer(&old);
	}
	out->fd = open_to_write(out->path, out->is_file ? O_CREAT | O_EXCL : 0);
	if (out->fd >= 0)
		return true;
	error_set_errno(error, errno, "cannot create %s", out->path);
	if (out->old_path)
		rename(out->old_path, out->path);
	return error_hint(error, "Choose another file with -o.");
}

output *output_open(const char *path, GError **error)
{
	bool is_stdout = g_str_equal(path, "-");
	g_autoptr(output) out = g_new0(output, 1);
	out->path = g_strdup(is_stdout ? "standard output" : path);
	out->fd = -1;
	bool opened = is_stdout ? open_stdout(out, error) : open_path(out, error);
	return opened ? g_steal_pointer(&out) : NULL;
}

output *output_open_text(const char *path, GError **error)
{
	g_autoptr(output) out = g_new0(output, 1);
	out->path = g_strdup(path ? path : "standard output");
	out->fd = path ? open_to_write(path, O_CREAT | O_TRUNC) : -1;
	bool opened = path ? out->fd >= 0 || error_set_errno(error, errno, "cannot create %s", path)
			   : copy_stdout(out, error);
	return opened ? g_steal_pointer(&out) : NULL;
}

void output_free(output *out)
{
	if (!out)
		return;
	if (out->fd >= 0)
		close(out->fd);
	g_free(out->path);
	g_free(out->old_path);
	g_free(out);
}

static bool wait_for_room(const output *out, GError **error)
{
	return poll(&(struct pollfd){ out->fd, POLLOUT }, 1, STALL_MS) || !is_asked_to_end() ||
	       error_set(error, ERROR_INTERRUPTED, "nothing reads %s", out->path);
}

bool output_append(output *out, struct bytes data, GError **error)
{
	for (size_t done = 0; done < data.size;) {
		ssize_t written = write(out->fd, data.data + done, data.size - done);
		if (written >= 0) {
			done += (size_t)written;
			out->size += (size_t)written;
		} else if (errno == EAGAIN) {
			if (!wait_for_room(out, error))
				return false;
		} else if (errno == EPIPE) {
			return error_set(error, ERROR_INTERRUPTED, "nothing reads %s any more",
					 out->path);
		} else if (errno != EINTR) {
			return error_set_errno(error, errno, "cannot write to %s", out->path);
		}
	}
	return true;
}

bool output_rewrite_start(output *out, struct bytes data, GError **error)
{
	return pwrite(out->fd, data.data, data.size, 0) == (ssize_t)data.size ||
	       error_set_errno(error, errno, "cannot write to %s", out->path);
}

void output_cut(output *out, uint64_t size)
{
	if (ftruncate(out->fd, (off_t)size))
		log_verbose("cannot cut %s: %s", out->path, g_strerror(errno));
	else
		out->size = size;
}

void output_discard(output *out)
{
	if (out->old_path)
		rename(out->old_path, out->path);
	else
		unlink(out->path);
}
