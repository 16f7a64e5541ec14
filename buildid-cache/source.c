/* Finds the source file that DWARF names. */
#include <string.h>

#include "base/error.h"
#include "buildid-cache/debuginfod.h"
#include "buildid-cache/image.h"
#include "buildid-cache/root.h"

struct trail {
	char *found;
	GPtrArray *tried; /* What the error lists. */
};

static bool try_quietly(struct trail *trail, const char *path)
{
	if (!trail->found && g_file_test(path, G_FILE_TEST_IS_REGULAR))
		trail->found = g_strdup(path);
	return trail->found;
}

static void note(struct trail *trail, char *place)
{
	if (g_ptr_array_find_with_equal_func(trail->tried, place, g_str_equal, NULL))
		g_free(place);
	else
		g_ptr_array_add(trail->tried, place);
}

static void try_file(struct trail *trail, const char *root, const char *path)
{
	g_autofree char *reached = trail->found ? NULL : root_reach(root, path);
	if (reached && !try_quietly(trail, reached))
		note(trail, g_strconcat("at ", reached, NULL));
}

/* Like perf's -s: @path under @folder, then with one leading folder after another dropped. */
static void try_under(struct trail *trail, const char *folder, const char *path)
{
	g_autofree char *clean = g_canonicalize_filename(path, "/");
	for (const char *tail = clean; tail && !trail->found; tail = strchr(tail + 1, '/')) {
		g_autofree char *whole = g_build_filename(folder, tail, NULL);
		try_quietly(trail, whole);
	}
	note(trail, g_strconcat("under ", folder, NULL));
}

/* Debian's package for a kernel's source: "linux-source-6.1" for 6.1.0-59-amd64. */
static char *source_package(const char *release)
{
	size_t length = strspn(release, "0123456789");
	if (release[length] == '.')
		length += 1 + strspn(release + length + 1, "0123456789");
	return g_strdup_printf("linux-source-%.*s", (int)length, release);
}

static void try_kernel_trees(struct trail *trail, const char *root, const char *release,
			     const char *path)
{
	g_autofree char *package = source_package(release);
	const char *const trees[][3] = {
		{ "/usr/src/", package, "" },
		{ "/lib/modules/", release, "/source" },
		{ "/lib/modules/", release, "/build" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(trees) && !trail->found; i++) {
		g_autofree char *inside = g_strconcat(trees[i][0], trees[i][1], trees[i][2], NULL);
		g_autofree char *folder = root_reach(root, inside);
		try_under(trail, folder, path);
	}
}

static void try_usual(struct trail *trail, image *found, const struct search *search,
		      const char *path, const char *kernel_root)
{
	if (*path == '/' && found->root)
		try_file(trail, found->root, path);
	if (*path == '/' && search->symfs)
		try_file(trail, search->symfs, path);
	/* An outside module's lib/string.c is not the kernel's. */
	if (kernel_root && (*path != '/' || strstr(path, "/linux"))) {
		if (*path == '/')
			try_file(trail, NULL, path);
		try_kernel_trees(trail, kernel_root, found->release, path);
	}
	try_file(trail, NULL, path);
	if (*path != '/') {
		g_autofree char *folder = g_path_get_dirname(found->path);
		g_autofree char *beside =
			g_canonicalize_filename(path, *folder == '/' ? folder : NULL);
		try_file(trail, found->root, beside);
	}
}

static void try_servers(struct trail *trail, const image *found, const char *path)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *absolute = g_build_filename("/", path, NULL);
	trail->found = fetch_file(FETCH_SOURCE, found->build_id, absolute, &failure);
	if (failure)
		note(trail, g_strconcat("on debuginfod: ", failure->message, NULL));
}

static void hint_kernel_source(const char *root, const char *release, GError **error)
{
	g_autofree char *package = source_package(release);
	g_autofree char *archive = g_strdup_printf("%s/usr/src/%s.tar.xz", root, package);
	if (!g_file_test(archive, G_FILE_TEST_EXISTS))
		error_hint(error, "On Debian, install it with: apt install %s", package);
	error_hint(error, "Unpack it with: tar -C %s/usr/src -xf %s", root, archive);
}

static char *kernel_root_of(image *found, const struct search *search)
{
	if (found->kind == IMAGE_PROGRAM || !image_release(found))
		return NULL;
	if (search->symfs)
		return g_strdup(search->symfs);
	return root_of_kernel_file(found->debug ? elf_file_path(found->debug) : found->path);
}

char *image_find_source(image *found, const struct search *search, const char *file,
			const char *directory, GError **error)
{
	bool joined = *file == '/' || !directory;
	g_autofree char *path = joined ? g_strdup(file) : g_build_filename(directory, file, NULL);
	g_autofree char *kernel_root = search->source ? NULL : kernel_root_of(found, search);
	g_autoptr(GPtrArray) tried = g_ptr_array_new_with_free_func(g_free);
	struct trail trail = { .tried = tried };
	if (search->source) {
		try_under(&trail, search->source, path);
	} else {
		try_usual(&trail, found, search, path, kernel_root);
		/* libdw has already put a relative directory before some names. */
		if (!joined && *directory != '/')
			try_usual(&trail, found, search, file, NULL);
		if (!trail.found && !search->local_only && fetch_is_enabled())
			try_servers(&trail, found, path);
	}
	if (trail.found)
		return trail.found;

	error_set(error, ERROR_NOT_FOUND, "cannot find the source file %s", file);
	for (guint i = 0; i < tried->len; i++)
		error_hint(error, "%s %s", i ? "      " : "Looked", (const char *)tried->pdata[i]);
	if (kernel_root)
		hint_kernel_source(kernel_root, found->release, error);
	error_hint(error, "Name the folder that holds the source with -s.");
	return NULL;
}
