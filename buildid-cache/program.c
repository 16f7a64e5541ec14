/* Finds a program or library, here or in a container. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/root.h"

#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Whose view of the files a name is looked up in. */
struct view {
	const char *root; /* NULL for kp's own. */
	pid_t pid;	  /* Whose environment and folder count; 0 for kp's own. */
};

static char *view_variable(const struct view *view, const char *name)
{
	if (!view->root)
		return g_strdup(getenv(name));
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", view->pid);
	g_autofree char *text = NULL;
	size_t size = 0;
	if (!view->pid || !g_file_get_contents(path, &text, &size, NULL))
		return NULL;
	for (const char *entry = text; entry < text + size; entry += strlen(entry) + 1)
		if (g_str_has_prefix(entry, name) && entry[strlen(name)] == '=')
			return g_strdup(entry + strlen(name) + 1);
	return NULL;
}

static char *view_resolve(const struct view *view, const char *path)
{
	if (*path == '/' || !view->pid)
		return root_resolve(view->root, path);
	g_autofree char *link = g_strdup_printf("/proc/%d/cwd", view->pid);
	g_autofree char *folder = g_file_read_link(link, NULL);
	g_autofree char *top = g_file_read_link(view->root, NULL);
	/* After a chroot, both links start with the same folder. */
	size_t skip = folder && top && g_str_has_prefix(folder, top) ? strlen(top) : 0;
	g_autofree char *whole = g_build_filename("/", folder ? folder + skip : "", path, NULL);
	return root_resolve(view->root, whole);
}

static char *view_find_file(const struct view *view, const char *path, mode_t permission)
{
	g_autofree char *real = view_resolve(view, path);
	g_autofree char *reached = real ? root_reach(view->root, real) : NULL;
	struct stat status;
	if (!reached || stat(reached, &status) || !S_ISREG(status.st_mode))
		return NULL;
	return status.st_mode & permission ? g_steal_pointer(&real) : NULL;
}

static char *view_find(const struct view *view, const char *name, GError **error)
{
	if (strchr(name, '/')) {
		char *real = view_resolve(view, name);
		if (!real)
			error_set_errno(error, errno, "cannot open %s%s%s", name,
					view->root ? " under " : "", view->root ? view->root : "");
		return real;
	}
	char *real = view_find_file(view, name, 0777);
	g_autofree char *list = view_variable(view, "PATH");
	g_auto(GStrv) folders = g_strsplit(list ? list : STANDARD_PATH, ":", -1);
	for (char **folder = folders; !real && *folder; folder++) {
		g_autofree char *path = g_build_filename(*folder, name, NULL);
		real = view_find_file(view, path, S_IXUSR | S_IXGRP | S_IXOTH);
	}
	g_autofree char *library_path = view_variable(view, "LD_LIBRARY_PATH");
	return real ? real : library_find(view->root, library_path, name, error);
}

char *program_path(pid_t process, const char *name)
{
	g_autofree char *root = process ? g_strdup_printf("/proc/%d/root", process) : NULL;
	return view_find(&(struct view){ root, process }, name, NULL);
}

static bool same_file(const char *left, const char *right)
{
	struct stat one;
	struct stat other;
	return !stat(left, &one) && !stat(right, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

static bool check_process(const char *root, GError **error)
{
	struct stat status;
	if (!stat(root, &status))
		return true;
	int number = errno;
	error_set_errno(error, number, "cannot enter %s", root);
	return error_hint(error, number == ENOENT ? "No such process is running."
						  : "It takes root, or the user of that process.");
}

static image *open_program(const struct search *search, const char *path, const char *reached,
			   const char *container, GError **error)
{
	g_autoptr(elf_file) file = image_file_open(reached, error);
	if (!file)
		return NULL;
	unsigned type = elf_file_header(file)->e_type;
	if (type != ET_EXEC && type != ET_DYN) {
		error_set(error, ERROR_BAD_DATA, "%s is not a program or a shared library", path);
		if (type == ET_REL)
			error_hint(error,
				   "Link an object file first; name a kernel module with -m.");
		return NULL;
	}
	image *found = image_new(IMAGE_PROGRAM, g_steal_pointer(&file));
	/* A path through /proc dies with the process, so take the plain one if it is the same. */
	bool plain = same_file(path, reached);
	found->path = g_strdup(path);
	found->open_path = g_strdup(plain ? path : reached);
	found->root = plain ? NULL : g_strdup(container);
	log_verbose("Using %s", found->open_path);
	g_auto(hunt) debug = hunt_start(search, found->build_id, HUNT_DWARF);
	image_attach_debug(found, &debug);
	return found;
}

/* These links open the very file that runs, even if it is deleted or in a container. */
static bool is_running_file(const char *name)
{
	return g_regex_match_simple("^/proc/([^/]+|[^/]+/task/[^/]+)/(exe|map_files/[^/]+)$", name,
				    G_REGEX_RAW, 0);
}

static image *open_running(const struct search *search, const char *link, GError **error)
{
	g_autofree char *path = g_file_read_link(link, NULL);
	g_autofree char *process =
		g_strndup(link, (size_t)(strchr(link + strlen("/proc/"), '/') - link));
	g_autofree char *root = g_build_filename(process, "root", NULL);
	if (!check_process(root, error))
		return NULL;
	return open_program(search, path ? path : link, link, root, error);
}

/* Under --symfs, an absolute path or a bare name is looked up there first. */
static char *find_under_symfs(const char *symfs, const char *name)
{
	bool local =
		*name != '/' && (strchr(name, '/') || g_file_test(name, G_FILE_TEST_IS_REGULAR));
	return local ? NULL : view_find(&(struct view){ .root = symfs }, name, NULL);
}

image *image_find_program(const struct search *search, const char *name, GError **error)
{
	if (is_running_file(name))
		return open_running(search, name, error);
	g_autofree char *root = root_of_process_path(name);
	struct view view = { 0 };
	if (root) {
		name += strlen(root);
	} else if (search->target_pid) {
		view.pid = search->target_pid;
		root = g_strdup_printf("/proc/%d/root", view.pid);
	}
	if (root && !check_process(root, error))
		return NULL;

	g_autofree char *symfs =
		search->symfs ? g_canonicalize_filename(search->symfs, NULL) : NULL;
	if (symfs && !g_file_test(symfs, G_FILE_TEST_IS_DIR)) {
		error_set(error, ERROR_NOT_FOUND, "--symfs %s is not a folder", search->symfs);
		return NULL;
	}
	g_autofree char *path = symfs && !root ? find_under_symfs(symfs, name) : NULL;
	view.root = path ? symfs : root;
	if (!path)
		path = view_find(&view, name, error);
	if (!path)
		return NULL;
	g_autofree char *reached = root_reach(view.root, path);
	return open_program(search, path, reached, root, error);
}
