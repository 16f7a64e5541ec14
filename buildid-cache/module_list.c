#include "buildid-cache/module_list.h"

#include <string.h>

#include "base/error.h"
#include "base/similar.h"
#include "buildid-cache/root.h"

/* A package that was only unpacked has no modules.dep, and a debug package may be alone. */
static const char *const lists[][2] = {
	{ "", "modules.dep" },
	{ "", "modules.order" },
	{ "/usr/lib/debug", "modules.order" },
};

char *module_name_of_path(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	return g_strdelimit(g_strndup(name, strcspn(name, ".")), "-", '_');
}

static bool path_names(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');
	const char *at = slash ? slash + 1 : path;
	for (; *name; at++, name++)
		if (*at != *name && !(*at == '-' && *name == '_'))
			return false;
	return *at == '.';
}

/* Cuts the next line's path off *@text. In modules.dep, a colon and other paths follow it. */
static char *next_path(char **text)
{
	char *line = strsep(text, "\n");
	if (line)
		line[strcspn(line, ":\r")] = '\0';
	return line;
}

static char *find_in_list(const char *list, const char *name)
{
	g_autofree char *text = NULL;
	if (!g_file_get_contents(list, &text, NULL, NULL))
		return NULL;
	char *rest = text;
	for (const char *path; (path = next_path(&rest));)
		if (path_names(path, name))
			return g_strdup(path);
	return NULL;
}

static char *list_path(const char *root, const char *tree, const char *release, const char *list)
{
	g_autofree char *inside = g_strdup_printf("%s/lib/modules/%s/%s", tree, release, list);
	return root_reach(root, inside);
}

/* Since Linux 6.2, modules.order lists x.o for x.ko. */
static char *as_module(const char *folder, const char *path)
{
	if (g_str_has_suffix(path, ".o"))
		return g_strdup_printf("%s/%.*sko", folder, (int)strlen(path) - 1, path);
	return g_build_filename(folder, path, NULL);
}

char *module_list_find(const char *root, const char *release, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		g_autofree char *list = list_path(root, lists[i][0], release, lists[i][1]);
		g_autofree char *path = find_in_list(list, name);
		if (!path)
			continue;
		g_autofree char *folder = list_path(root, "", release, "");
		return as_module(folder, path);
	}
	return NULL;
}

GPtrArray *module_list_names(const char *root, const char *release)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; !names->len && i < G_N_ELEMENTS(lists); i++) {
		g_autofree char *list = list_path(root, lists[i][0], release, lists[i][1]);
		g_autofree char *text = NULL;
		g_file_get_contents(list, &text, NULL, NULL);
		char *rest = text;
		for (const char *path; (path = next_path(&rest));)
			if (*path)
				g_ptr_array_add(names, module_name_of_path(path));
	}
	return names;
}

GHashTable *module_list_paths(const char *root, const char *release)
{
	GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autofree char *folder = list_path(root, "", release, "");
	g_autofree char *list = list_path(root, "", release, "modules.dep");
	g_autofree char *text = NULL;
	g_file_get_contents(list, &text, NULL, NULL);
	char *rest = text;
	for (const char *path; (path = next_path(&rest));)
		g_hash_table_insert(paths, module_name_of_path(path), as_module(folder, path));
	return paths;
}

char *module_list_find_built(const char *vmlinux, const char *name)
{
	g_autofree char *folder = g_path_get_dirname(vmlinux);
	g_autofree char *list = g_build_filename(folder, "modules.order", NULL);
	g_autofree char *listed = find_in_list(list, name);
	g_autofree char *path = listed ? as_module(folder, listed) : NULL;
	return path && g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

void module_list_explain(const char *root, const char *release, const char *name, GError **error)
{
	g_autofree char *built_in_list = list_path(root, "", release, "modules.builtin");
	g_autofree char *built_in = find_in_list(built_in_list, name);
	if (built_in) {
		error_set(error, ERROR_EXISTS, "%s is built into kernel %s, not a module", name,
			  release);
		error_hint(error, "Leave out -m: its functions are the kernel's own.");
		return;
	}
	error_set(error, ERROR_NOT_FOUND, "kernel %s has no module %s", release, name);
	g_autofree char *list = list_path(root, "", release, "modules.dep");
	g_autoptr(GPtrArray) names = module_list_names(root, release);
	struct similar similar = similar_start(name);
	for (guint i = 0; i < names->len; i++)
		similar_offer(&similar, names->pdata[i]);
	similar_hint(&similar, "", error);
	error_hint(error, "Looked in %s%s. For another module, give the path of its .ko file.",
		   list, g_file_test(list, G_FILE_TEST_EXISTS) ? "" : ", which is missing");
}
