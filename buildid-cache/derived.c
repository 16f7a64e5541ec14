/*
 * Derived data. A file ends with a seal that repeats its size and modification time, so that any
 * later write or cut shows at no cost, and holds a checksum for what the disk or a crash has
 * changed.
 *
 * Summing a kernel's index takes several times as long as a query. So a receipt beside a large file
 * says that it was found whole. That holds for this hour and this boot, as what was summed before a
 * crash may never have reached the disk, and for the file's change time, which no program can set.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/atomic.h"
#include "buildid-cache/store.h"

enum {
	ALWAYS_SUMMED_MOST = 1 << 20,
	SUM_BLOCK = 64 << 10,
	SECONDS_PER_HOUR = 60 * 60,
};

struct seal {
	uint64_t size; /* Of what comes before. */
	int64_t seconds;
	uint64_t checksum;
};

static char *receipt_path(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	return g_strdup_printf("%.*schecked-%s", (int)(name - path), path, name);
}

/* NULL for a file that is summed each time. */
static char *receipt_text(const struct stat *status)
{
	g_autofree char *boot = NULL;
	if (status->st_size <= ALWAYS_SUMMED_MOST ||
	    !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
		return NULL;
	return g_strdup_printf("%lld.%09ld %lld %s", (long long)status->st_ctim.tv_sec,
			       status->st_ctim.tv_nsec, (long long)time(NULL) / SECONDS_PER_HOUR,
			       boot);
}

static bool has_receipt(const char *path, const struct stat *status)
{
	g_autofree char *name = receipt_path(path), *wanted = receipt_text(status), *found = NULL;
	return wanted && g_file_get_contents(name, &found, NULL, NULL) &&
	       g_str_equal(found, wanted);
}

/* A failure only costs time. */
static void write_receipt(const char *path, const struct stat *status)
{
	g_autofree char *name = receipt_path(path), *text = receipt_text(status);
	if (text)
		g_file_set_contents_full(name, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

/* By reading, as a walk over the mapping would make all of it resident. */
static bool checksum_matches(int descriptor, const struct seal *seal)
{
	uint8_t block[SUM_BLOCK];
	uLong checksum = 0;
	for (uint64_t done = 0; done < seal->size;) {
		ssize_t size = read(descriptor, block, MIN(sizeof(block), seal->size - done));
		if (size <= 0)
			return false;
		checksum = crc32_z(checksum, block, (size_t)size);
		done += (uint64_t)size;
	}
	return checksum == seal->checksum;
}

static GBytes *map_sealed(int descriptor, const char *path)
{
	struct stat status;
	struct seal seal;
	if (fstat(descriptor, &status) || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size < sizeof(seal))
		return NULL;
	size_t size = (size_t)status.st_size - sizeof(seal);
	if (pread(descriptor, &seal, sizeof(seal), (off_t)size) != sizeof(seal) ||
	    seal.size != size || seal.seconds != status.st_mtim.tv_sec || status.st_mtim.tv_nsec)
		return NULL;
	if (!has_receipt(path, &status)) {
		if (!checksum_matches(descriptor, &seal))
			return NULL;
		write_receipt(path, &status);
	}
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
	g_autoptr(GBytes) whole = file ? g_mapped_file_get_bytes(file) : NULL;
	return whole && g_bytes_get_size(whole) > size ? g_bytes_new_from_bytes(whole, 0, size)
						       : NULL;
}

static GBytes *load(const char *path)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (descriptor < 0)
		return NULL;
	GBytes *bytes = map_sealed(descriptor, path);
	close(descriptor);
	if (!bytes)
		log_verbose("Ignoring %s: it has changed since it was saved", path);
	return bytes;
}

GBytes *store_load(const char *build_id, const char *name)
{
	if (!build_id_is_valid(build_id) || store_is_off())
		return NULL;
	g_autofree char *path = g_build_filename(store_root(), STORE_DERIVED, build_id, name, NULL);
	return store_has(path) ? load(path) : NULL;
}

struct sum_job {
	const struct bytes *pieces;
	size_t count;
	struct seal *seal;
};

static void *sum_pieces(void *data)
{
	const struct sum_job *job = data;
	for (size_t i = 0; i < job->count; i++) {
		struct bytes piece = job->pieces[i];
		job->seal->size += piece.size;
		if (piece.size)
			job->seal->checksum = crc32_z(job->seal->checksum, piece.data, piece.size);
	}
	return NULL;
}

static bool save_pieces(const char *path, const struct bytes *pieces, size_t count, GError **error)
{
	/* Private, as the file that it derives from may be. */
	g_autoptr(atomic_file) file = atomic_file_new(path, 0600, error);
	if (!file)
		return false;
	/* An even second in the past, which every file system can store and no write can set. */
	struct seal seal = { .seconds = (time(NULL) - 2) / 2 * 2 };
	struct sum_job job = { pieces, count, &seal };
	GThread *summer = g_thread_try_new("checksum", sum_pieces, &job, NULL);
	bool is_written = true;
	for (size_t i = 0; is_written && i < count; i++)
		is_written = atomic_file_write(file, pieces[i].data, pieces[i].size, error);
	if (summer)
		g_thread_join(summer);
	else
		sum_pieces(&job);
	return is_written && atomic_file_write(file, &seal, sizeof(seal), error) &&
	       atomic_file_set_time(file, seal.seconds, error) && atomic_file_publish(file, error);
}

bool store_save(const char *build_id, const char *name, const struct bytes *pieces, size_t count,
		GError **error)
{
	if (!build_id_is_valid(build_id))
		return error_set(error, ERROR_UNSUPPORTED, "cannot cache %s without a build ID",
				 name);
	g_autofree char *folder = g_build_filename(store_root(), STORE_DERIVED, build_id, NULL);
	g_autofree char *path = g_build_filename(folder, name, NULL);
	if (!store_make_folder(folder, error))
		return false;
	if (!save_pieces(path, pieces, count, error)) {
		rmdir(folder);
		return false;
	}
	struct stat status;
	if (!stat(path, &status))
		write_receipt(path, &status);
	return true;
}
