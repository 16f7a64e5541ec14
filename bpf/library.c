#include "bpf/library.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "events/privilege.h"

enum {
	HINT_LINES = 24
};

/* libbpf's hook takes no context. */
static GString *warnings;

G_GNUC_PRINTF(2, 0)
static int keep_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level == LIBBPF_WARN)
		g_string_append_vprintf(warnings, format, args);
	return 0;
}

void library_listen(void)
{
	warnings = warnings ? g_string_truncate(warnings, 0) : g_string_new(NULL);
	libbpf_set_print(keep_warning);
}

bool library_said(const char *text)
{
	return strstr(warnings->str, text);
}

/* The verifier's log if there is one, since the rest then only says that loading failed. */
static char *telling_part(void)
{
	static const char begin[] = "-- BEGIN PROG LOAD LOG --\n";
	const char *start = strstr(warnings->str, begin);
	const char *end = start ? strstr(start, "-- END PROG LOAD LOG --") : NULL;
	if (!end)
		return g_strdup(warnings->str);
	start += strlen(begin);
	return g_strndup(start, (gsize)(end - start));
}

bool library_hint(GError **error)
{
	g_autofree char *text = telling_part();
	g_auto(GStrv) lines = g_strsplit(g_strdelimit(g_strchomp(text), "\t", ' '), "\n", -1);
	guint count = g_strv_length(lines);
	guint first = log_verbosity > 0 || count <= HINT_LINES ? 0 : count - HINT_LINES;
	if (first)
		error_hint(error, "(%u earlier lines are shown with -v)", first);
	for (guint i = first; i < count; i++)
		error_hint(error, "%s", lines[i]);
	return false;
}

void *library_section(const struct bpf_object *object, const char *name, size_t *size)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);
	return map ? (void *)bpf_map__initial_value(map, size) : NULL;
}

void *library_map_section(const struct bpf_object *object, const char *name, size_t *size)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(object, name);
	if (!map)
		return NULL;
	*size = bpf_map__value_size(map);
	void *memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

void library_use_program(const struct bpf_object *object, const char *name)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, name), true);
}

static int load_empty_program(__u32 flags)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = flags);
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "", code, G_N_ELEMENTS(code), &options);
	return fd < 0 ? fd : close(fd);
}

bool library_is_turned_off(void)
{
	const char *setting = g_getenv(NO_BPF_VARIABLE);
	return setting && *setting;
}

bool library_check_available(GError **error)
{
	if (!embedded_find(library_files, LIBRARY_PROGRAMS)) {
		error_set(error, ERROR_UNSUPPORTED, "this kp was built without its BPF programs");
		return error_hint(error,
				  "Install clang and build it with: meson setup -Dbpf=enabled");
	}
	if (library_is_turned_off())
		return error_set(error, ERROR_UNSUPPORTED, NO_BPF_VARIABLE " turns BPF off");
	library_listen();
	/* Uprobes that may sleep came with commit 8c7dcb84e3b7, after all else that kp uses. */
	int fd = load_empty_program(BPF_F_SLEEPABLE);
	if (!fd)
		return true;
	if (!load_empty_program(0)) {
		error_set(error, ERROR_UNSUPPORTED, "this kernel's BPF is too old for kp");
		return error_hint(error,
				  "It needs uprobes that may sleep, which came with Linux 6.0.");
	}
	error_set_errno(error, -fd, "cannot load BPF programs");
	if (fd != -EPERM && fd != -EACCES)
		return error_hint(error,
				  "The kernel needs CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.");
	if (privilege_read().admin)
		return error_hint(error,
				  "kp has the capabilities, so the cause is a seccomp filter, a "
				  "user namespace, a security module or lockdown.");
	return error_hint(error, "That needs CAP_BPF and CAP_PERFMON. Run kp with sudo.");
}
