#include "buildid-cache/watched.h"

#include <stdlib.h>

#include "base/error.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/mapped.h"

enum {
	MAX_FILES_SHOWN = 8
};

/* How well a mapped file answers to a name. Of each process, only the best count. */
enum fit {
	FIT_NONE,
	FIT_NAMESAKE, /* A path was given, and the file of that name is in another folder. */
	FIT_LINKED,   /* A bare name leads to it through links, as python3 to python3.11. */
	FIT_VERSION,  /* It is a version of that library. */
	FIT_EXACT,
};

/* What a name leads to now, for kp or for a process. The paths may be NULL. */
struct meaning {
	char *path, *folder;
};

void watched_file_clear(watched_file *found)
{
	g_free(found->reach);
	g_free(found->note);
}

/* The name that the loader knows a library by, as libc.so.6 for libc-2.31.so; or NULL. */
static char *read_soname(const char *path)
{
	g_autoptr(elf_file) file = path ? elf_file_open(path, NULL) : NULL;
	Elf_Scn *section = NULL;
	GElf_Shdr header = { 0 };
	while (file && header.sh_type != SHT_DYNAMIC &&
	       (section = elf_nextscn(elf_file_handle(file), section)))
		gelf_getshdr(section, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Dyn entry;
	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_SONAME)
			return g_strdup(elf_strptr(elf_file_handle(file), header.sh_link,
						   entry.d_un.d_val));
	return NULL;
}

static enum fit fit_by_name(const struct mapped_file *file, const char *name)
{
	const char *own = strrchr(file->path, '/') + 1;
	if (g_str_equal(own, name))
		return FIT_EXACT;
	g_autofree char *soname = read_soname(file->reach);
	return library_name_fits(name, own) || (soname && library_name_fits(name, soname))
		       ? FIT_VERSION
		       : FIT_NONE;
}

/* @process is 0 for kp's own view. A file that is gone still has its place in its folder. */
static struct meaning find_meaning(pid_t process, const char *name)
{
	struct meaning found = { .path = program_path(process, name) };
	if (!strchr(name, '/'))
		return found;
	g_autofree char *folder = g_path_get_dirname(name);
	g_autofree char *slashed = g_strconcat(folder, "/", NULL);
	found.folder = program_path(process, slashed);
	return found;
}

static void meaning_clear(struct meaning *meaning)
{
	g_free(meaning->path);
	g_free(meaning->folder);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_ino && one->st_ino == other->st_ino && one->st_dev == other->st_dev;
}

static enum fit judge(const struct mapped_file *file, const char *name, const struct meaning *ours,
		      const struct meaning *theirs)
{
	struct stat status;
	bool leads_there =
		!g_strcmp0(file->path, ours->path) || !g_strcmp0(file->path, theirs->path) ||
		(ours->path && !stat(ours->path, &status) && is_same_file(&status, &file->status));
	const char *slash = strrchr(name, '/');
	if (slash && leads_there)
		return FIT_EXACT;
	enum fit fit = fit_by_name(file, slash ? slash + 1 : name);
	if (!slash)
		return !fit && leads_there ? FIT_LINKED : fit;
	g_autofree char *folder = g_path_get_dirname(file->path);
	if (!fit || !g_strcmp0(folder, ours->folder) || !g_strcmp0(folder, theirs->folder))
		return fit;
	return FIT_NAMESAKE;
}

static gboolean is_same_mapped(const void *left, const void *right)
{
	const struct mapped_file *one = left, *other = right;
	return is_same_file(&one->status, &other->status);
}

/* Adds the best of one process's @files to @matches, or to @namesakes. */
static void add_best(const GPtrArray *files, const char *name, GPtrArray *matches,
		     GPtrArray *namesakes)
{
	if (!files->len)
		return;
	struct meaning ours = find_meaning(0, name);
	struct meaning theirs =
		find_meaning(((const struct mapped_file *)files->pdata[0])->process, name);
	/* A relative path is one from kp's folder, unless nothing is there. */
	if (*name != '/' && strchr(name, '/') && ours.path) {
		meaning_clear(&theirs);
		theirs = (struct meaning){ 0 };
	}
	g_autofree enum fit *fits = g_new(enum fit, files->len);
	enum fit best = FIT_NAMESAKE;
	for (guint i = 0; i < files->len; i++) {
		fits[i] = judge(files->pdata[i], name, &ours, &theirs);
		best = MAX(best, fits[i]);
	}
	GPtrArray *list = best == FIT_NAMESAKE ? namesakes : matches;
	for (guint i = 0; i < files->len; i++)
		if (fits[i] == best &&
		    !g_ptr_array_find_with_equal_func(list, files->pdata[i], is_same_mapped, NULL))
			g_ptr_array_add(list, files->pdata[i]);
	meaning_clear(&ours);
	meaning_clear(&theirs);
}

static bool refuse_several(const char *name, const GPtrArray *matches, GError **error)
{
	error_set(error, ERROR_EXISTS, "%s is %u different files in what is being watched", name,
		  matches->len);
	for (guint i = 0; i < MIN(matches->len, MAX_FILES_SHOWN); i++) {
		const struct mapped_file *file = matches->pdata[i];
		error_hint(error, "Process %d maps %s%s, which is %s", file->process, file->path,
			   file->is_deleted ? " (deleted)" : "", file->link);
	}
	return error_hint(error,
			  "Give --exec one of those /proc paths, or each before its own probes.");
}

static bool take_match(const struct mapped_file *file, watched_file *found, GError **error)
{
	if (!file->reach) {
		error_set(error, ERROR_PERMISSION, "cannot open the %s that process %d maps%s",
			  file->path, file->process,
			  file->is_deleted ? ", which was deleted or replaced" : "");
		return error_hint(error, "That takes root, or the capability CAP_SYS_ADMIN.");
	}
	found->reach = g_strdup(file->reach);
	if (file->is_deleted)
		found->note = g_strdup_printf(
			"Process %d maps an old %s, since deleted or replaced. The probes go there.",
			file->process, file->path);
	return true;
}

/* A process may load the file later, or start another that does. */
static char *find_unmapped(pid_t process, const char *name)
{
	bool is_local = *name != '/' && g_file_test(name, G_FILE_TEST_IS_REGULAR);
	g_autofree char *path = is_local ? NULL : program_path(process, name);
	g_autofree char *inside = path ? g_strdup_printf("/proc/%d/root%s", process, path) : NULL;
	struct stat ours, theirs;
	if (!path || stat(inside, &theirs))
		return g_strdup(name);
	return !stat(path, &ours) && is_same_file(&ours, &theirs) ? g_steal_pointer(&path)
								  : g_steal_pointer(&inside);
}

bool watched_file_find(const struct search *search, const GArray *tasks, const char *name,
		       watched_file *found, GError **error)
{
	if (g_str_has_prefix(name, "/proc/")) {
		found->reach = g_strdup(name);
		return true;
	}
	g_autoptr(GPtrArray) lists =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) matches = g_ptr_array_new();
	g_autoptr(GPtrArray) namesakes = g_ptr_array_new();
	bool has_files = false;
	for (guint i = 0; i < tasks->len; i++) {
		GPtrArray *files = mapped_files_read(g_array_index(tasks, pid_t, i), search, error);
		if (!files)
			return false;
		g_ptr_array_add(lists, files);
		has_files |= files->len > 0;
		add_best(files, name, matches, namesakes);
	}
	if (matches->len > 1)
		return refuse_several(name, matches, error);
	if (matches->len && !take_match(matches->pdata[0], found, error))
		return false;
	if (!matches->len)
		found->reach = find_unmapped(g_array_index(tasks, pid_t, 0), name);

	const struct mapped_file *other = namesakes->len ? namesakes->pdata[0] : NULL;
	found->is_doubtful = other;
	if (other) {
		g_free(found->note);
		found->note = g_strdup_printf(
			"process %d maps %s, not %s. To probe that copy, give --exec %s.",
			other->process, other->path, name, strrchr(other->path, '/') + 1);
	} else if (!matches->len && has_files) {
		found->note = g_strdup_printf(
			"Nothing that is watched maps %s yet. Its probes fire once it is loaded or run.",
			name);
	}
	return true;
}
