#include "buildid-cache/root.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	LINKS_MOST = 40 /* As in the kernel. */
};

static void drop_last_part(GString *path)
{
	const char *slash = strrchr(path->str, '/');
	g_string_truncate(path, slash ? (size_t)(slash - path->str) : 0);
}

char *root_resolve(const char *root, const char *path)
{
	if (!root || !*root)
		return realpath(path, NULL);
	g_autoptr(GString) done = g_string_new(NULL);
	g_autoptr(GString) left = g_string_new(path);
	for (unsigned links = 0; left->len;) {
		size_t length = strcspn(left->str, "/");
		g_autofree char *part = g_strndup(left->str, length);
		g_string_erase(left, 0, (gssize)MIN(length + 1, left->len));
		if (g_str_equal(part, ".."))
			drop_last_part(done);
		if (!length || g_str_equal(part, ".") || g_str_equal(part, ".."))
			continue;

		g_string_append_printf(done, "/%s", part);
		g_autofree char *outside = g_strconcat(root, done->str, NULL);
		char target[PATH_MAX];
		ssize_t size = readlink(outside, target, sizeof(target));
		if (size < 0 && errno == EINVAL)
			continue;
		if (size < 0)
			return NULL;
		if (++links > LINKS_MOST) {
			errno = ELOOP;
			return NULL;
		}
		drop_last_part(done);
		if (target[0] == '/')
			g_string_truncate(done, 0);
		g_string_prepend_len(g_string_prepend_c(left, '/'), target, size);
	}
	return g_strdup(done->len ? done->str : "/");
}

char *root_reach(const char *root, const char *path)
{
	if (!root || !*root)
		return g_strdup(path);
	g_autofree char *inside = root_resolve(root, path);
	return g_build_filename(root, inside ? inside : path, NULL);
}

char *root_of_process_path(const char *path)
{
	if (!g_str_has_prefix(path, "/proc/"))
		return NULL;
	const char *pid = path + strlen("/proc/");
	const char *rest = pid + strspn(pid, "0123456789");
	if (rest == pid || !g_str_has_prefix(rest, "/root/"))
		return NULL;
	return g_strndup(path, (size_t)(rest - path) + strlen("/root"));
}

char *root_of_kernel_file(const char *path)
{
	static const char *const folders[] = { "/usr/lib/debug/", "/usr/lib/modules/",
					       "/lib/modules/", "/boot/" };
	g_autofree char *real = realpath(path, NULL);
	for (size_t i = 0; real && i < G_N_ELEMENTS(folders); i++) {
		const char *found = g_strrstr(real, folders[i]);
		if (found)
			return g_strndup(real, (size_t)(found - real));
	}
	return g_strdup("");
}
