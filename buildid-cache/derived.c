/*
 * Derived data. A file ends with a seal that repeats its size and modification time, so that any
 * later write or cut shows at no cost, and holds a checksum for what the disk or a crash has
 * changed.
 *
 * Summing a kernel's index takes several times as long as a query. So an empty file beside a large
 * one, its receipt, says that it was found whole. The receipt's modification time is the change
 * time of what was summed, which no program can set, and its own change time says when that was.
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
	MAX_RECEIPT_SECONDS = 60 * 60,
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

/* One from before the boot does not count: what was summed then may never have reached the disk. */
static bool has_receipt(const char *path, const struct stat *status)
{
	g_autofree char *name = receipt_path(path);
	struct stat receipt;
	struct timespec now, uptime;
	if (status->st_size <= ALWAYS_SUMMED_MOST || lstat(name, &receipt) ||
	    clock_gettime(CLOCK_REALTIME, &now) || clock_gettime(CLOCK_BOOTTIME, &uptime))
		return false;
	time_t age = now.tv_sec - receipt.st_ctim.tv_sec;
	return age >= 0 && age < MIN(uptime.tv_sec, MAX_RECEIPT_SECONDS) &&
	       receipt.st_mtim.tv_sec == status->st_ctim.tv_sec &&
	       receipt.st_mtim.tv_nsec == status->st_ctim.tv_nsec;
}

/* A failure only costs time. */
static void write_receipt(const char *path, const struct stat *status)
{
	if (status->st_size <= ALWAYS_SUMMED_MOST)
		return;
	g_autofree char *name = receipt_path(path);
	int descriptor = open(name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	if (descriptor < 0)
		return;
	futimens(descriptor, (struct timespec[]){ status->st_ctim, status->st_ctim });
	close(descriptor);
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
