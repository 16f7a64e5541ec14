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

static int load_empty_program(void)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "", code, G_N_ELEMENTS(code), NULL);
}

/* Cookies came with commit 7adfc6c9b315, and the links that carry them just before. */
bool library_can_attach(void)
{
	return library_check_available(NULL) &&
	       libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_get_attach_cookie, NULL) == 1;
}

bool library_check_available(GError **error)
{
	if (!embedded_find(library_files, LIBRARY_PROGRAMS)) {
		error_set(error, ERROR_UNSUPPORTED, "this kp was built without its BPF programs");
		return error_hint(error,
				  "Install clang and build it with: meson setup -Dbpf=enabled");
	}
	library_listen();
	int fd = load_empty_program();
	if (fd >= 0) {
		close(fd);
		return true;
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
