#include "capture/owner.h"

#include "base/error.h"
#include "base/glob.h"
#include "base/text.h"
#include "buildid-cache/mapped.h"
#include "elf/file_symbols.h"
#include "events/workload.h"
#include "probe/resolve/function.h"

enum {
	MAX_FILES_SHOWN = 4
};

/* A file that the target runs code from. */
struct candidate {
	char *path, *reach; /* As in struct mapped_file. */
	bool is_program;    /* And no library. */
};

static void free_candidate(void *data)
{
	struct candidate *freed = data;
	g_free(freed->path);
	g_free(freed->reach);
	g_free(freed);
}

static bool is_same_file(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

static void add_candidate(GPtrArray *all, const char *path, const char *reach, bool is_program)
{
	struct candidate *added = g_new(struct candidate, 1);
	*added = (struct candidate){ g_strdup(path), g_strdup(reach), is_program };
	g_ptr_array_add(all, added);
}

static void add_mapped(const struct capture *capture, pid_t task, GHashTable *seen, GPtrArray *all)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", task);
	struct stat program = { 0 };
	stat(link, &program);
	g_autoptr(GPtrArray) files = mapped_files_read(task, &capture->search, NULL);
	for (guint i = 0; files && i < files->len; i++) {
		const struct mapped_file *file = files->pdata[i];
		if (file->reach &&
		    g_hash_table_add(seen,
				     g_strdup_printf("%ju %ju", (uintmax_t)file->status.st_dev,
						     (uintmax_t)file->status.st_ino)))
			add_candidate(all, file->path, file->reach,
				      is_same_file(&file->status, &program));
	}
}

static GPtrArray *list_candidates(const struct capture *capture, const GArray *tasks)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(free_candidate);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < tasks->len; i++)
		add_mapped(capture, g_array_index(tasks, pid_t, i), seen, all);
	g_autofree char *program =
		tasks->len ? NULL : workload_find_program(capture->target.command[0], NULL);
	g_autofree char *path = program ? g_canonicalize_filename(program, NULL) : NULL;
	if (path)
		add_candidate(all, path, path, true);
	return all;
}

static bool matches_symbol(const symbol_table *symbols, const char *pattern)
{
	for (size_t i = 0; i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_get(symbols, i);
		if (symbol->kind == SYMBOL_FUNCTION &&
		    glob_match(pattern, symbol_name(symbols, symbol)))
			return true;
	}
	return false;
}

/* This needs no debug info, which for every library of a process would take long to find. */
static bool has_symbol(const struct candidate *file, const struct probe_point *point)
{
	g_autoptr(elf_file) code = elf_file_open(file->reach, NULL);
	g_autoptr(symbol_table) symbols = code ? symbol_table_read(code, NULL) : NULL;
	const struct symbol *found = symbols ? symbol_table_find(symbols, point->function) : NULL;
	return (found && found->kind != SYMBOL_VARIABLE) ||
	       (symbols && point->pattern && !point->file &&
		matches_symbol(symbols, point->pattern));
}

static bool has_function(const struct capture *capture, struct target_name name,
			 const struct probe_point *point)
{
	target *opened = target_set_get(capture->targets, name, NULL);
	/* That spares resolving thousands of functions twice. */
	if (opened && point->pattern && !point->file &&
	    matches_symbol(opened->symbols, point->pattern))
		return true;
	struct function_query query = { point->function, point->pattern, point->file, true };
	g_autoptr(GArray) sites = opened ? resolve_function(opened, &query, NULL) : NULL;
	return sites;
}

/* The programs that have the function, or else the libraries. They are borrowed from @all. */
static GPtrArray *find_owners(const struct capture *capture, const GPtrArray *all,
			      const struct probe_point *point, bool is_thorough)
{
	GPtrArray *owners = g_ptr_array_new();
	for (int pass = 0; pass < 2 && !owners->len; pass++) {
		for (guint i = 0; i < all->len; i++) {
			struct candidate *file = all->pdata[i];
			struct target_name name = { IMAGE_PROGRAM, file->reach };
			if (file->is_program == !pass &&
			    (has_symbol(file, point) || (is_thorough && file->is_program &&
							 has_function(capture, name, point))))
				g_ptr_array_add(owners, file);
		}
	}
	return owners;
}

static bool refuse_several(const GPtrArray *owners, const char *function, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	for (guint i = 0; i < owners->len; i++)
		g_ptr_array_add(paths, ((struct candidate *)owners->pdata[i])->path);
	g_autofree char *list = text_list(paths, MAX_FILES_SHOWN);
	error_set(error, ERROR_NOT_FOUND, "'%s' is in %u files: %s", function, owners->len, list);
	return error_hint(error, "Put --exec PATH before the probe to choose one.");
}

static bool move_to(struct capture_request *request, const char *path)
{
	request->kind = IMAGE_PROGRAM;
	request->image = request->found_image = g_strdup(path);
	return true;
}

bool owner_find(struct capture *capture, struct capture_request *request, const GArray *tasks,
		GError **error)
{
	const struct probe_point *point = &request->spec->point;
	if (request->image || point->kind != POINT_FUNCTION || point->frame.size ||
	    (!tasks->len && !capture->target.command))
		return true;
	const char *of_root = capture->graph_root ? capture->graph_root->found_image : NULL;
	if (of_root && has_function(capture, (struct target_name){ IMAGE_PROGRAM, of_root }, point))
		return move_to(request, of_root);
	g_autoptr(GPtrArray) all = list_candidates(capture, tasks);
	bool is_in_kernel = has_function(capture, (struct target_name){ IMAGE_KERNEL }, point);
	g_autoptr(GPtrArray) owners = find_owners(capture, all, point, !is_in_kernel);
	if (!owners->len)
		return true;
	const struct candidate *owner = owners->pdata[0];
	if (is_in_kernel) {
		capture->inform("Taking the kernel's %s. For the one in %s, put --exec with that "
				"path before the probe.",
				point->function, owner->path);
		return true;
	}
	if (owners->len > 1)
		return refuse_several(owners, point->function, error);
	capture->inform("Taking %s from %s.", point->function, owner->path);
	return move_to(request, owner->reach);
}

bool owner_find_build(const struct capture *capture, const saved_probe *saved, char **reach,
		      GError **error)
{
	g_autoptr(GArray) tasks = session_target_list_tasks(&capture->target);
	if (!tasks->len && !capture->target.command)
		return true;
	g_autoptr(GPtrArray) all = list_candidates(capture, tasks);
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	g_autofree char *name = g_path_get_basename(saved->path);
	const struct candidate *namesake = NULL;
	for (guint i = 0; i < all->len; i++) {
		struct candidate *file = all->pdata[i];
		g_autoptr(elf_file) code = elf_file_open(file->reach, NULL);
		g_autofree char *own = g_path_get_basename(file->path);
		if (code && !g_strcmp0(elf_file_build_id(code), saved->build_id))
			g_ptr_array_add(owners, file);
		else if (code && g_str_equal(own, name))
			namesake = file;
	}
	if (owners->len > 1)
		return refuse_several(owners, saved->spec, error);
	const struct candidate *found = owners->len ? owners->pdata[0] : namesake;
	*reach = found ? g_strdup(found->reach) : NULL;
	return true;
}
