#include "symbols/symbol_sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/module_list.h"
#include "elf/file_symbols.h"
#include "elf/running_kernel.h"
#include "symbols/module_layout.h"
#include "symbols/stubs.h"

enum {
	PAGE_MASK = 0xfff,
	ARM64_PLT_BYTES_LEAST = 36, /* One entry, and ftrace's two. */
};

static void close_descriptors(const image *found)
{
	elf_file *files[] = { found->code, found->debug, found->shared };
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (files[i])
			elf_file_close_descriptor(files[i]);
}

static bool kernel_is_running(binary_set *set)
{
	struct utsname machine;
	g_autofree char *running = running_kernel_build_id(NULL);
	const struct binary *kernel = set->kernel;
	if (kernel && kernel->build_id)
		return !g_strcmp0(running, kernel->build_id);
	return !set->options->search.symfs && !uname(&machine) &&
	       !g_strcmp0(machine.release, set->info->release);
}

/* The kernel is loaded at a random place, which one symbol's recorded address gives away. */
static bool find_shift(const struct binary *kernel, const symbol_table *table, uint64_t *shift)
{
	const struct symbol *anchor =
		table && kernel->base ? symbol_table_find(table, kernel->anchor) : NULL;
	if (anchor)
		*shift = anchor->address - kernel->base;
	return anchor;
}

static image *find_vmlinux(struct binary *kernel, const struct search *search, GError **error)
{
	const char *release = kernel->set->info->release;
	if (!kernel->build_id && !release && !search->vmlinux) {
		error_set(error, ERROR_NOT_FOUND, "the recording does not say which kernel ran");
		return NULL;
	}
	g_autoptr(image) found = image_find_kernel_build(search, release, kernel->build_id, error);
	if (!found)
		return NULL;
	g_autoptr(symbol_table) table = symbol_table_read(found->code, found->debug);
	if (!find_shift(kernel, table, &kernel->image_shift)) {
		error_set(error, ERROR_NOT_FOUND, "the recording does not say where %s was loaded",
			  found->path);
		return NULL;
	}
	kernel->own_symbols = g_steal_pointer(&table);
	return g_steal_pointer(&found);
}

static char *module_name(const struct binary *module)
{
	return g_strstrip(g_strdelimit(g_strdup(module->short_name), "[]", ' '));
}

/* Where the recorded release installs a module that was recorded by its name alone. */
static char *module_path(const struct binary *module, const struct search *search)
{
	const char *release = module->set->info->release;
	g_autofree char *name = module_name(module);
	g_autofree char *found = release ? module_list_find(search->symfs, release, name) : NULL;
	return found ? g_strdup(g_strrstr(found, "/lib/modules/")) : NULL;
}

/* It exists only in memory, so the cache has a copy. A pipe does not list its build. */
static image *find_vdso(const struct binary *binary, GError **error)
{
	g_autofree char *id = g_strdup(binary->build_id);
	if (!id && kernel_is_running(binary->set))
		id = entry_add_vdso(NULL);
	g_autofree char *path = id ? entry_find_file(id, "vdso") : NULL;
	if (path)
		return image_find_build(&(struct search){ .local_only = true }, path, id, error);
	error_set(error, ERROR_NOT_FOUND, "the vDSO is not in the build-id cache");
	return NULL;
}

static image *find_file(const struct binary *binary, const struct search *search, GError **error)
{
	if (g_str_equal(binary->path, ENTRY_VDSO))
		return find_vdso(binary, error);
	bool is_file = binary->kind == BINARY_PROGRAM || binary->kind == BINARY_MODULE;
	g_autofree char *path = *binary->path == '/'		? g_strdup(binary->path)
				: binary->kind == BINARY_MODULE ? module_path(binary, search)
								: NULL;
	if (is_file && (path || binary->build_id))
		return image_find_build(search, path, binary->build_id, error);
	error_set(error, ERROR_NOT_FOUND, "%s has no file", binary->path);
	return NULL;
}

static image *find_module(const struct binary *module, const struct search *search, GError **error)
{
	g_autoptr(image) found = find_file(module, search, error);
	if (!found || module->base || !module_layout_hides_text(found->code))
		return g_steal_pointer(&found);
	error_set(error, ERROR_NOT_FOUND,
		  "%s starts with a .plt, and the recording does not say where its code was loaded",
		  found->path);
	return NULL;
}

void symbol_sources_find_image(struct binary *binary, bool local_only)
{
	struct search search = binary->set->options->search;
	search.local_only |= local_only;
	g_clear_error(&binary->no_image);
	binary->image =
		binary->kind == BINARY_KERNEL	? find_vmlinux(binary, &search, &binary->no_image)
		: binary->kind == BINARY_MODULE ? find_module(binary, &search, &binary->no_image)
						: find_file(binary, &search, &binary->no_image);
	binary->image_tried = binary->image || !local_only;
	if (binary->image)
		close_descriptors(binary->image);
	else
		log_error(binary->no_image);
}

static kallsyms *try_kallsyms(const char *path)
{
	g_autoptr(GError) error = NULL;
	kallsyms *list = path ? kallsyms_read(path, KALLSYMS_ADDRESSES, &error) : NULL;
	if (error)
		log_error(error);
	return list;
}

static kallsyms *find_kallsyms(binary_set *set)
{
	if (set->kallsyms || set->kallsyms_tried)
		return set->kallsyms;
	set->kallsyms_tried = true;
	if (kernel_is_running(set))
		set->kallsyms = try_kallsyms(KALLSYMS_PATH);
	set->kallsyms_is_live = set->kallsyms;
	if (!set->kallsyms && set->kernel && set->kernel->build_id) {
		g_autofree char *saved = entry_find_file(set->kernel->build_id, "kallsyms");
		set->kallsyms = try_kallsyms(saved);
	}
	return set->kallsyms;
}

/* A list from another boot has the module elsewhere, but its text starts with the same symbol. */
static bool find_module_shift(struct binary *module, const char *name, const symbol_table *table)
{
	g_autofree char *loaded =
		module->set->kallsyms_is_live ? running_kernel_build_id(name) : NULL;
	if (loaded && module->build_id && !g_str_equal(loaded, module->build_id))
		return false;
	for (size_t i = 0; table && i < symbol_table_count(table); i++) {
		const struct symbol *symbol = symbol_table_get(table, i);
		if (symbol->kind == SYMBOL_VARIABLE)
			continue;
		uint64_t within = (symbol->address - module->base) & PAGE_MASK;
		module->shift = symbol->address - within;
		if (within < ARM64_PLT_BYTES_LEAST || g_strcmp0(module->set->info->arch, "aarch64"))
			return true;
		/* A .plt comes first, of any number of pages. Only the same boot's list will do. */
		module->shift = module->start;
		return symbol->address >= module->start && symbol->address < module->end;
	}
	return false;
}

static bool use_kallsyms(struct binary *binary)
{
	kallsyms *list = find_kallsyms(binary->set);
	if (!list)
		return false;
	g_autofree char *module = binary->kind == BINARY_MODULE ? module_name(binary) : NULL;
	const symbol_table *table = kallsyms_table(list, module);
	if (!table && module && binary->set->kallsyms_is_live &&
	    running_kernel_has_module(module)) {
		binary->own_list = try_kallsyms(KALLSYMS_PATH);
		table = binary->own_list ? kallsyms_table(binary->own_list, module) : NULL;
	}
	/* Without a recorded address, only a list that the user vouches for can be trusted. */
	if (module ? !find_module_shift(binary, module, table)
		   : !find_shift(binary, table, &binary->shift) && !binary->set->options->kallsyms)
		return false;
	binary->symbols = table;
	binary->symbols_are_listed = true;
	return table;
}

static bool use_image(struct binary *binary, bool local_only)
{
	if (!binary->image_tried)
		symbol_sources_find_image(binary, local_only);
	const image *found = binary->image;
	if (!found)
		return false;
	if (!binary->own_symbols)
		binary->own_symbols = symbol_table_read(found->code, found->debug);
	if (binary->kind == BINARY_PROGRAM)
		binary->stubs = stubs_read(found->code);
	binary->symbols = binary->own_symbols;
	return true;
}

/* Anyone can write to /tmp, so the owner counts. */
static FILE *open_jit_map(const struct binary *binary)
{
	const struct symbol_options *options = binary->set->options;
	const char *root = options->search.symfs;
	g_autofree char *path = g_build_filename(root ? root : "/", binary->path, NULL);
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    (!status.st_uid || status.st_uid == geteuid()))
		return fdopen(fd, "r");
	close(fd);
	options->warn("%s is not a file of yours or root's, so its names are not used.", path);
	return NULL;
}

/* Lines of "START SIZE name", in hexadecimal. */
static void use_jit_map(struct binary *binary)
{
	FILE *map = open_jit_map(binary);
	if (!map)
		return;
	symbol_builder *builder = symbol_builder_new();
	g_autofree char *line = NULL;
	for (size_t room = 0; getline(&line, &room, map) > 0;) {
		char *at = line;
		struct symbol symbol = { .address = strtoull(at, &at, 16) };
		symbol.size = strtoull(at, &at, 16);
		if (symbol.size && *g_strstrip(at))
			symbol_builder_add(builder, at, symbol);
	}
	fclose(map);
	binary->symbols = binary->own_symbols = symbol_builder_finish(builder);
	binary->symbols_are_listed = true;
}

static void warn_of_missing(const struct binary *binary)
{
	const GError *error = binary->no_image;
	const struct symbol_options *options = binary->set->options;
	int length = (int)strcspn(error->message, "\n");
	if (error_is(error, ERROR_BAD_DATA) && binary->build_id && binary->kind != BINARY_KERNEL)
		options->warn("%s has changed: the recording has build ID %s, so its symbols are "
			      "not used. Point --symfs at the old files.",
			      binary->path, binary->build_id);
	else if (binary->kind == BINARY_KERNEL)
		options->warn("no kernel symbols: %.*s. Give -k VMLINUX or --kallsyms FILE.",
			      length, error->message);
	else if (*binary->path == '/' || binary->kind == BINARY_MODULE)
		options->warn("no symbols: %.*s", length, error->message);
}

void symbol_sources_load(struct binary *binary)
{
	binary->symbols_tried = true;
	if (binary->kind == BINARY_JIT)
		use_jit_map(binary);
	if (binary->kind == BINARY_JIT || binary->kind == BINARY_NO_FILE)
		return;
	/* A vmlinux is a large download, which names alone are not worth while there is a list. */
	const struct symbol_options *options = binary->set->options;
	bool named = binary->kind == BINARY_KERNEL && options->search.vmlinux;
	if (binary->in_kernel && !named &&
	    ((!options->kallsyms && use_image(binary, true)) || use_kallsyms(binary)))
		return;
	if (use_image(binary, false))
		return;
	if (named && use_kallsyms(binary))
		options->warn("%.*s; taking names from kallsyms instead",
			      (int)strcspn(binary->no_image->message, "\n"),
			      binary->no_image->message);
	else
		warn_of_missing(binary);
}
