/*
 * Derived data. A file ends with a seal that repeats its size and modification time, so that any
 * later write or cut shows at no cost, and holds a checksum for what the disk itself has changed.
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
	SUM_BLOCK = 64 << 10
};

struct seal {
	uint64_t size; /* Of what comes before. */
	int64_t seconds;
	uint64_t checksum;
};

/* NULL unless large checksums are skipped: the paths of the files that were taken on trust. */
static GPtrArray *unchecked;

void store_skip_large_checksums(void)
{
	unchecked = g_ptr_array_new_with_free_func(g_free);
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
	if (unchecked && size > ALWAYS_SUMMED_MOST)
		g_ptr_array_add(unchecked, g_strdup(path));
	else if (!checksum_matches(descriptor, &seal))
		return NULL;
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

bool store_drop_damaged(void)
{
	g_autoptr(GPtrArray) paths = g_steal_pointer(&unchecked);
	bool dropped = false;
	for (guint i = 0; paths && i < paths->len; i++) {
		g_autoptr(GBytes) bytes = load(paths->pdata[i]);
		dropped |= !bytes && !unlink(paths->pdata[i]);
	}
	return dropped;
}

static bool save_pieces(const char *path, const struct bytes *pieces, size_t count, GError **error)
{
	/* Private, as the file that it derives from may be. */
	g_autoptr(atomic_file) file = atomic_file_new(path, 0600, error);
	if (!file)
		return false;
	/* An even second in the past, which every file system can store and no write can set. */
	struct seal seal = { .seconds = (time(NULL) - 2) / 2 * 2 };
	for (size_t i = 0; i < count; i++) {
		if (!atomic_file_write(file, pieces[i].data, pieces[i].size, error))
			return false;
		seal.size += pieces[i].size;
		if (pieces[i].size)
			seal.checksum = crc32_z(seal.checksum, pieces[i].data, pieces[i].size);
	}
	return atomic_file_write(file, &seal, sizeof(seal), error) &&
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
	if (save_pieces(path, pieces, count, error))
		return true;
	rmdir(folder);
	return false;
}
