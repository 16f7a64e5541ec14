#include "base/scratch.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

scratch_file *scratch_file_new(struct bytes contents, const char *what, GError **error)
{
	g_autoptr(scratch_file) file = g_new(scratch_file, 1);
	file->descriptor = memfd_create("kp", MFD_CLOEXEC);
	if (file->descriptor < 0 ||
	    write(file->descriptor, contents.data, contents.size) != (ssize_t)contents.size) {
		error_set_errno(error, errno, "cannot copy %s", what);
		return NULL;
	}
	g_snprintf(file->path, sizeof(file->path), "/proc/self/fd/%d", file->descriptor);
	return g_steal_pointer(&file);
}

void scratch_file_free(scratch_file *file)
{
	if (file && file->descriptor >= 0)
		close(file->descriptor);
	g_free(file);
}
