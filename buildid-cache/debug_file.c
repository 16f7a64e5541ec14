/* The separate debug file of a stripped file, and the dwz file that it shares with others. */
#include <stdlib.h>
#include <zlib.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/hunt.h"

/* Reads a section that holds a file name and then data about that file. */
static const char *read_link(elf_file *file, const char *section, struct reader *rest)
{
	struct bytes data = { 0 };
	if (!file ||
	    !elf_file_section_data(file, elf_file_section_named(file, section), &data, NULL))
		return NULL;
	*rest = reader_start(data, 0);
	const char *name = reader_string(rest);
	return *name ? name : NULL;
}

/* Only for files without a build ID, as it reads the whole debug file. */
static void check_sum(hunt *state, uint32_t wanted)
{
	if (!state->found || state->build_id)
		return;
	g_autoptr(GMappedFile) file = g_mapped_file_new(elf_file_path(state->found), FALSE, NULL);
	if (!file || crc32_z(0, (const Bytef *)g_mapped_file_get_contents(file),
			     g_mapped_file_get_length(file)) != wanted)
		hunt_reject(state, "is another build (its checksum differs)");
}

static void try_debuglink(const image *found, hunt *state, const char *root)
{
	struct reader rest;
	const char *name = read_link(found->code, ".gnu_debuglink", &rest);
	if (!name || state->found)
		return;
	reader_skip(&rest, 3 - strlen(name) % 4);
	uint32_t sum = (uint32_t)reader_uint(&rest, sizeof(sum));
	g_autofree char *folder = g_path_get_dirname(found->path);
	static const char *const around[][2] = { { "", "" },
						 { "", "/.debug" },
						 { "/usr/lib/debug", "" } };
	for (size_t i = 0; !state->found && i < G_N_ELEMENTS(around); i++) {
		hunt_try(state, root, "%s%s%s/%s", around[i][0], folder, around[i][1], name);
		check_sum(state, sum);
	}
}

static void try_root(const image *found, hunt *state, const char *root)
{
	hunt_try_links(state, root);
	try_debuglink(found, state, root);
	if (found->kind != IMAGE_PROGRAM || !state->build_id)
		return;
	hunt_try(state, root, "%s.debug", found->path);
	if (!g_str_has_prefix(found->path, "/usr/") && !g_str_has_prefix(found->path, "/opt/"))
		return;
	hunt_try(state, root, "/usr/lib/debug%s.debug", found->path);
	hunt_try(state, root, "/usr/lib/debug%s", found->path);
}

/* Without its dwz file the DWARF has lost names and types, so it is not used at all. */
static bool attach_shared(image *found, const struct search *search, elf_file *debug)
{
	g_autofree char *build_id = NULL;
	const char *name = elf_file_shared_link(debug, &build_id);
	if (!name)
		return true;
	g_auto(hunt) state = hunt_start(search, build_id, HUNT_ANY);
	g_autofree char *real = found->root ? NULL : realpath(elf_file_path(debug), NULL);
	g_autofree char *folder = g_path_get_dirname(real ? real : elf_file_path(debug));
	if (*name != '/')
		hunt_try(&state, NULL, "%s/%s", folder, name);
	const char *roots[] = { found->root, search->symfs, "" };
	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		if (roots[i] && *name == '/')
			hunt_try(&state, roots[i], "%s", name);
		if (roots[i])
			hunt_try_links(&state, roots[i]);
	}
	if (hunt_try_cache(&state) || hunt_try_servers(&state)) {
		found->shared = g_steal_pointer(&state.found);
		return true;
	}
	error_set(&found->no_debug, ERROR_NOT_FOUND,
		  "the debug info of %s needs the dwz file %s, which is missing", found->path,
		  name);
	hunt_explain(&state, &found->no_debug);
	return false;
}

void image_attach_debug(image *found, hunt *state)
{
	if (found->code && elf_file_has_dwarf(found->code)) {
		if (attach_shared(found, state->search, found->code))
			found->debug = found->code;
		return;
	}
	const char *roots[] = { found->root, state->search->symfs, "" };
	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++)
		if (roots[i])
			try_root(found, state, roots[i]);
	if (!hunt_try_cache(state) && !hunt_try_servers(state)) {
		error_set(&found->no_debug, ERROR_NOT_FOUND, "there is no debug info for %s%s%s%s",
			  found->path, found->build_id ? " (build " : "",
			  found->build_id ? found->build_id : "", found->build_id ? ")" : "");
		hunt_explain(state, &found->no_debug);
		return;
	}
	log_verbose("Debug info for %s is in %s", found->path, elf_file_path(state->found));
	if (!attach_shared(found, state->search, state->found))
		return;
	found->debug = g_steal_pointer(&state->found);
	if (!found->code)
		found->code = found->debug;
}
