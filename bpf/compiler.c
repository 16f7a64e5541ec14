#include "bpf/compiler.h"

#include <elf.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "bpf/library.h"
#include "config.h"
#include "events/signals.h"

#define LIBBPF_HEADER "include/bpf/bpf_helpers.h"
#define HEADERS_CURE "<kp/filter.h> needs libbpf's headers: sudo apt install libbpf-dev"

static const char define_arch[] = "-D__TARGET_ARCH_" KP_BPF_ARCH;

static const struct recipe {
	const char *what;
	const char *variable;
	const char *const *programs;
	const char *const *flags;
	const char *by_hand;
} recipes[] = {
	[COMPILE_FILTER] = { "filter", "CLANG", (const char *const[]){ "clang", NULL },
			     (const char *const[]){ "-target", "bpf", "-mcpu=v3", "-c", define_arch,
						    "-idirafter", KP_BPF_SYSTEM_HEADERS, NULL },
			     "clang -target bpf -O2 -g -c" },
	[COMPILE_HOOK] = { "hook", "CC", (const char *const[]){ "cc", "clang", NULL },
			   (const char *const[]){ "-shared", "-fPIC", NULL }, "cc -shared -fPIC" },
};

char **compiler_find(enum compiler_product product, GError **error)
{
	const struct recipe *recipe = &recipes[product];
	const char *chosen[] = { g_getenv(recipe->variable), NULL };
	const char *const *names = chosen[0] && *chosen[0] ? chosen : recipe->programs;
	for (const char *const *name = names; *name; name++) {
		g_auto(GStrv) words = NULL;
		g_autofree char *path = g_shell_parse_argv(*name, NULL, &words, NULL)
						? g_find_program_in_path(words[0])
						: NULL;
		if (path)
			return g_steal_pointer(&words);
	}
	error_set(error, ERROR_NOT_FOUND, "a %s in C needs %s, which was not found", recipe->what,
		  names[0]);
	error_hint(error, "Install it (sudo apt install clang libbpf-dev), or name it in $%s.",
		   recipe->variable);
	error_hint(error, "Or give kp an object that was built elsewhere with: %s",
		   recipe->by_hand);
	return NULL;
}

bool compiler_check_headers(GError **error)
{
	if (g_file_test("/usr/" LIBBPF_HEADER, G_FILE_TEST_EXISTS) ||
	    g_file_test("/usr/local/" LIBBPF_HEADER, G_FILE_TEST_EXISTS))
		return true;
	error_set(error, ERROR_NOT_FOUND, "/usr/" LIBBPF_HEADER " is missing");
	return error_hint(error, HEADERS_CURE);
}

static GBytes *read_file(const char *path, GError **error)
{
	GStatBuf status;
	char *data;
	gsize size;
	if (g_stat(path, &status))
		error_set_errno(error, errno, "cannot read '%s'", path);
	else if (!S_ISREG(status.st_mode))
		error_set(error, ERROR_BAD_DATA, "'%s' is not a regular file", path);
	else if (status.st_size > USER_CODE_MOST_BYTES)
		error_set(error, ERROR_LIMIT, "'%s' is larger than %d MB", path,
			  USER_CODE_MOST_BYTES >> 20);
	else if (g_file_get_contents(path, &data, &size, error))
		return g_bytes_new_take(data, size);
	return NULL;
}

static bool write_headers(const char *folder, GError **error)
{
	if (g_mkdir(folder, S_IRWXU))
		return error_set_errno(error, errno, "cannot make %s", folder);
	for (const struct embedded_file *file = library_files; file->name; file++) {
		g_autofree char *path = g_build_filename(folder, file->name, NULL);
		if (g_str_has_suffix(path, ".h") &&
		    !g_file_set_contents(path, (const char *)file->data, (gssize)file->size, error))
			return false;
	}
	return true;
}

static void remove_folder(const char *folder)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		g_unlink(path);
	}
	g_rmdir(folder);
}

static void release_signals(G_GNUC_UNUSED void *unused)
{
	signals_release();
}

static GBytes *compile_in(const char *folder, char **compiler, const char *path,
			  enum compiler_product product, GError **error)
{
	g_autofree char *output = g_build_filename(folder, "object", NULL);
	g_autofree char *source = g_strconcat(strchr("-@", *path) ? "./" : "", path, NULL);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_strv_builder_addv(words, (const char **)compiler);
	g_strv_builder_addv(words, (const char **)recipes[product].flags);
	g_strv_builder_add_many(words, "-O2", "-g", "-Wall", "-I", folder, "-o", output, "-x", "c",
				source, NULL);
	g_auto(GStrv) argv = g_strv_builder_end(words);
	g_autofree char *command = g_strjoinv(" ", argv);
	log_verbose("Running %s", command);

	int status;
	if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
			  release_signals, NULL, NULL, NULL, &status, error))
		return NULL;
	if (!status)
		return read_file(output, error);
	error_set(error, ERROR_BAD_DATA, "the %s '%s' does not compile", recipes[product].what,
		  path);
	if (product == COMPILE_FILTER && !compiler_check_headers(NULL))
		error_hint(error, HEADERS_CURE);
	return NULL;
}

GBytes *compiler_get_object(const char *path, enum compiler_product product, bool *was_compiled,
			    GError **error)
{
	g_autoptr(GBytes) contents = read_file(path, error);
	if (!contents)
		return NULL;
	bool is_object = g_bytes_get_size(contents) >= SELFMAG &&
			 !memcmp(g_bytes_get_data(contents, NULL), ELFMAG, SELFMAG);
	if (was_compiled)
		*was_compiled = !is_object;
	if (is_object)
		return g_steal_pointer(&contents);

	g_auto(GStrv) compiler = compiler_find(product, error);
	if (!compiler)
		return NULL;
	signals_hold();
	g_autofree char *folder = g_dir_make_tmp("kp-XXXXXX", error);
	if (!folder)
		return NULL;
	g_autofree char *headers = g_build_filename(folder, "kp", NULL);
	GBytes *object = write_headers(headers, error)
				 ? compile_in(folder, compiler, path, product, error)
				 : NULL;
	remove_folder(headers);
	remove_folder(folder);
	return object;
}
