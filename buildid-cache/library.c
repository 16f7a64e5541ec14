/* Finds a library by name as the dynamic loader would, from its files alone. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/root.h"

/* glibc's ld.so.cache: a header, then entries whose strings are offsets from that header. */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
enum {
	CACHE_HEADER_SIZE = 48
};

#if defined(__aarch64__)
#define NATIVE_MACHINE EM_AARCH64
#else
#define NATIVE_MACHINE EM_X86_64
#endif

struct matches {
	const char *root;
	const char *name;
	GPtrArray *native; /* Real paths. */
	GPtrArray *foreign;
	GHashTable *taken; /* File names, of which the loader takes the first. */
};

bool library_name_fits(const char *name, const char *file)
{
	if (!g_str_has_prefix(file, name))
		return false;
	const char *rest = file + strlen(name);
	if (!strstr(name, ".so")) {
		if (!g_str_has_prefix(rest, ".so"))
			return false;
		rest += strlen(".so");
	}
	return !*rest || (*rest == '.' && !rest[strspn(rest, ".0123456789")]);
}

/* A build for newer CPUs is no @first: only running the loader would tell whether it is used. */
static void offer(struct matches *matches, const char *file_name, const char *path, bool first)
{
	if (!library_name_fits(matches->name, file_name) ||
	    g_hash_table_contains(matches->taken, file_name))
		return;
	g_autofree char *real = root_resolve(matches->root, path);
	g_autofree char *reached = real ? root_reach(matches->root, real) : NULL;
	g_autoptr(elf_file) file = reached ? elf_file_open(reached, NULL) : NULL;
	if (!file)
		return; /* Such as libc.so, a linker script. */
	const GElf_Ehdr *header = elf_file_header(file);
	bool native =
		header->e_machine == NATIVE_MACHINE && header->e_ident[EI_CLASS] == ELFCLASS64;
	if (native && first)
		g_hash_table_add(matches->taken, g_strdup(file_name));
	GPtrArray *paths = native ? matches->native : matches->foreign;
	if (!g_ptr_array_find_with_equal_func(paths, real, g_str_equal, NULL))
		g_ptr_array_add(paths, g_steal_pointer(&real));
}

static void offer_folders(struct matches *matches, const char *list)
{
	g_auto(GStrv) folders = g_strsplit_set(list ? list : "", ":;", -1);
	for (char **folder = folders; *folder && !matches->native->len; folder++) {
		g_autofree char *reached = root_reach(matches->root, **folder ? *folder : ".");
		g_autoptr(GDir) files = g_dir_open(reached, 0, NULL);
		for (const char *name; files && (name = g_dir_read_name(files));) {
			g_autofree char *path = g_build_filename(*folder, name, NULL);
			offer(matches, name, path, true);
		}
	}
}

static const char *string_at(struct bytes cache, uint64_t offset)
{
	struct reader reader = reader_start(cache, offset);
	return reader_string(&reader);
}

static void offer_cache(struct matches *matches)
{
	g_autofree char *path = root_reach(matches->root, "/etc/ld.so.cache");
	g_autoptr(GMappedFile) file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
					      ? g_mapped_file_new(path, FALSE, NULL)
					      : NULL;
	const char *data = file ? g_mapped_file_get_contents(file) : NULL;
	if (!data)
		return;
	/* Before glibc 2.32, a table in an older format comes first. */
	size_t size = g_mapped_file_get_length(file);
	const char *header = memmem(data, size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	if (!header)
		return;
	struct bytes cache = { (const uint8_t *)header, size - (size_t)(header - data) };
	struct reader reader = reader_start(cache, strlen(CACHE_MAGIC));
	uint64_t count = reader_uint(&reader, 4);
	reader = reader_start(cache, CACHE_HEADER_SIZE);
	for (uint64_t i = 0; i < count && !reader.failed; i++) {
		reader_skip(&reader, 4); /* Flags. */
		const char *name = string_at(cache, reader_uint(&reader, 4));
		const char *library = string_at(cache, reader_uint(&reader, 4));
		reader_skip(&reader, 4); /* Kernel version. */
		uint64_t capabilities = reader_uint(&reader, 8);
		offer(matches, name, library, !capabilities);
	}
}

char *library_find(const char *root, const char *library_path, const char *name, GError **error)
{
	g_autoptr(GPtrArray) native = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) foreign = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct matches matches = { root, name, native, foreign, taken };
	offer_folders(&matches, library_path);
	if (!native->len)
		offer_cache(&matches);
	offer_folders(&matches, "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:"
				"/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu:"
				"/lib64:/usr/lib64:/lib:/usr/local/lib:/usr/lib");
	GPtrArray *paths = native->len ? native : foreign;
	if (paths->len == 1)
		return g_strdup(paths->pdata[0]);
	if (paths->len) {
		g_ptr_array_sort(paths, text_compare_indirect);
		g_autofree char *list = text_list(paths, 8);
		error_set(error, ERROR_EXISTS, "%s could be any of %s", name, list);
		error_hint(error, "Give the path of the one that you mean; ldd PROGRAM shows it.");
	} else {
		error_set(error, ERROR_NOT_FOUND, "there is no program or library called %s%s%s",
			  name, root ? " under " : "", root ? root : "");
		error_hint(error, "Looked in the current folder, PATH, LD_LIBRARY_PATH, "
				  "/etc/ld.so.cache and the system's library folders.");
	}
	return NULL;
}
