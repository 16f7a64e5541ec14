#include "buildid-cache/mapped.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"

#define DELETED " (deleted)"

static void mapped_file_free(void *data)
{
	struct mapped_file *file = data;
	g_free(file->path);
	g_free(file->reach);
	g_free(file->link);
	g_free(file);
}

/* The links of /proc give a path as kp sees it, so after a chroot they start with the new root. */
static const char *path_inside(const char *root, const char *shown)
{
	g_autofree char *top = g_file_read_link(root, NULL);
	return top && g_str_has_prefix(shown, top) && shown[strlen(top)] == '/'
		       ? shown + strlen(top)
		       : shown;
}

static bool leads_to(const char *path, const struct stat *wanted)
{
	struct stat status;
	return !stat(path, &status) && status.st_dev == wanted->st_dev &&
	       status.st_ino == wanted->st_ino;
}

/*
 * The link in map_files always leads to the mapped file, but only root may follow it, and it lasts
 * no longer than the mapping. So the plainest path to the same file is taken.
 */
static char *find_reach(struct mapped_file *file, const char *shown, const struct search *search)
{
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", file->process, file->path);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", file->process);
	g_autofree char *runs = g_file_read_link(program, NULL);
	const char *sure = !g_strcmp0(runs, shown) ? program : file->is_deleted ? NULL : inside;
	if (!stat(file->link, &file->status))
		sure = file->link;
	else if (!sure || stat(sure, &file->status))
		return NULL;
	/* With these, a plain path would be looked up elsewhere. */
	if (!search->symfs && !search->target_pid && leads_to(shown, &file->status))
		return g_strdup(shown);
	if (leads_to(inside, &file->status))
		return g_steal_pointer(&inside);
	return g_strdup(leads_to(program, &file->status) ? program : sure);
}

/* @words: the range, access, offset, device and inode of a line of maps, and then its path. */
static struct mapped_file *read_file(pid_t task, char **words, const struct search *search)
{
	char *dash = NULL;
	uint64_t start = g_ascii_strtoull(words[0], &dash, 16);
	uint64_t end = g_ascii_strtoull(dash + (*dash == '-'), NULL, 16);
	g_autofree char *root = g_strdup_printf("/proc/%d/root", task);
	struct mapped_file *file = g_new0(struct mapped_file, 1);
	file->process = task;
	file->link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task, start, end);
	file->path = g_strdup(path_inside(root, words[5]));
	file->is_deleted = g_str_has_suffix(file->path, DELETED);
	if (file->is_deleted)
		file->path[strlen(file->path) - strlen(DELETED)] = '\0';
	file->reach = find_reach(file, words[5], search);
	return file;
}

static bool add_files(GPtrArray *files, pid_t task, const struct search *search, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", task);
	FILE *maps = fopen(path, "re");
	if (!maps)
		return errno == ENOENT || errno == ESRCH ||
		       error_set_errno(error, errno, "cannot see which files process %d maps",
				       task);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *line = NULL;
	for (size_t room = 0; getline(&line, &room, maps) > 0;) {
		line[strcspn(line, "\n")] = '\0';
		g_auto(GStrv) words = g_strsplit(line, " ", 6);
		if (g_strv_length(words) < 6 || !strchr(words[1], 'x') ||
		    *g_strchug(words[5]) != '/' ||
		    !g_hash_table_add(seen, g_strjoinv(" ", words + 3)))
			continue;
		struct mapped_file *file = read_file(task, words, search);
		if (file->reach && !S_ISREG(file->status.st_mode))
			mapped_file_free(file);
		else
			g_ptr_array_add(files, file);
	}
	(void)fclose(maps);
	return true;
}

GPtrArray *mapped_files_read(pid_t task, const struct search *search, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(mapped_file_free);
	if (!add_files(files, task, search, error))
		return NULL;
	/* Once the first thread has ended, only the others show the mappings. */
	g_autofree char *path = g_strdup_printf("/proc/%d/task", task);
	g_autoptr(GDir) threads = files->len ? NULL : g_dir_open(path, 0, NULL);
	for (const char *name; threads && !files->len && (name = g_dir_read_name(threads));)
		add_files(files, (pid_t)g_ascii_strtoll(name, NULL, 10), search, NULL);
	return g_steal_pointer(&files);
}
