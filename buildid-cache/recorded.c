/* Finds the build of a program or module that a recording names. */
#include "base/error.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/hunt.h"
#include "buildid-cache/root.h"

/* The recorded file itself, or failing that its debug file. */
static elf_file *find_recorded(hunt *state, const char *path, bool *replaced)
{
	if (path && *path == '/') {
		g_autofree char *root = root_of_process_path(path);
		if (state->search->symfs)
			hunt_try(state, state->search->symfs, "%s", path);
		if (!state->search->symfs || state->build_id)
			hunt_try(state, root, "%s", path + (root ? strlen(root) : 0));
	}
	*replaced = state->build_id && state->rejected->len;
	hunt_try_cache(state);
	hunt_try_links(state, state->search->symfs);
	if (!hunt_try_servers(state)) {
		state->need = HUNT_ANY;
		hunt_try_links(state, state->search->symfs);
		hunt_try_cache(state);
		hunt_try_servers(state);
	}
	return g_steal_pointer(&state->found);
}

image *image_find_build(const struct search *search, const char *path, const char *build_id,
			GError **error)
{
	g_autofree char *origin = path ? g_strdup(path) : entry_origin(build_id);
	g_auto(hunt) state = hunt_start(search, build_id, HUNT_CODE);
	bool replaced = false;
	elf_file *code = find_recorded(&state, origin, &replaced);
	if (!code) {
		error_set(error, replaced ? ERROR_BAD_DATA : ERROR_NOT_FOUND, "cannot find %s%s%s",
			  origin ? origin : "the file", build_id ? " with build ID " : "",
			  build_id ? build_id : "");
		hunt_explain(&state, error);
		return NULL;
	}
	if (elf_file_header(code)->e_type == ET_REL)
		return module_image_new(search, code, origin);

	image *found = image_new(IMAGE_PROGRAM, code);
	found->root = origin ? root_of_process_path(origin) : NULL;
	found->path = g_strdup(origin ? origin + (found->root ? strlen(found->root) : 0)
				      : elf_file_path(code));
	found->open_path = g_strdup(elf_file_path(code));
	g_auto(hunt) debug = hunt_start(search, found->build_id, HUNT_DWARF);
	image_attach_debug(found, &debug);
	return found;
}
