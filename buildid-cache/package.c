#include "buildid-cache/package.h"

#include <stdbool.h>
#include <string.h>

#include "base/error.h"

void package_hint_kernel(const char *release, GError **error)
{
	g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_ID);
	if (!release)
		release = "$(uname -r)";
	if (g_file_test("/etc/debian_version", G_FILE_TEST_EXISTS))
		error_hint(error, "Install it with: apt install linux-image-%s-%s", release,
			   g_strcmp0(system, "ubuntu") ? "dbg" : "dbgsym");
	else
		error_hint(error, "Install the package kernel-debuginfo-%s, or its like.", release);
}

static bool list_has(const char *list, const char *path)
{
	g_autofree char *text = NULL;
	g_autofree char *line = g_strconcat("\n", path, "\n", NULL);
	/* Packages still list as /lib and /bin what has moved to /usr. */
	g_autofree char *unmerged =
		g_strconcat("\n", path + (g_str_has_prefix(path, "/usr/") ? 4 : 0), "\n", NULL);
	return g_file_test(list, G_FILE_TEST_IS_REGULAR) &&
	       g_file_get_contents(list, &text, NULL, NULL) &&
	       (strstr(text, line) || strstr(text, unmerged));
}

static char *debian_owner(const char *root, const char *path)
{
	g_autofree char *folder = g_strconcat(root ? root : "", "/var/lib/dpkg/info", NULL);
	g_autoptr(GDir) lists = g_dir_open(folder, 0, NULL);
	for (const char *name; lists && (name = g_dir_read_name(lists));) {
		g_autofree char *list = g_build_filename(folder, name, NULL);
		if (g_str_has_suffix(name, ".list") && list_has(list, path))
			return g_strndup(name,
					 MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
	}
	return NULL;
}

void package_hint_program(const char *root, const char *path, GError **error)
{
	bool of_system = g_str_has_prefix(path, "/usr/") || g_str_has_prefix(path, "/lib") ||
			 g_str_has_prefix(path, "/bin/") || g_str_has_prefix(path, "/sbin/");
	g_autofree char *owner = of_system ? debian_owner(root, path) : NULL;
	if (owner && g_str_equal(owner, "libc6"))
		error_hint(error, "Install it with: apt install libc6-dbg");
	else if (owner)
		error_hint(error,
			   "Install %s-dbgsym (from the debug archive), or set DEBUGINFOD_URLS.",
			   owner);
	else if (of_system)
		error_hint(error,
			   "Build it with -g, install its debug package, or set DEBUGINFOD_URLS.");
	else
		error_hint(
			error,
			"Build it with -g, or if you have its debug file: kp buildid-cache -a FILE");
}
