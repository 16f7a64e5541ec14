#include "buildid-cache/hunt.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/root.h"
#include "buildid-cache/store.h"

hunt hunt_start(const struct search *search, const char *build_id, enum hunt_need need)
{
	return (hunt){ .search = search,
		       .build_id = build_id,
		       .need = need,
		       .absent = g_ptr_array_new_with_free_func(g_free),
		       .rejected = g_ptr_array_new_with_free_func(g_free) };
}

void hunt_clear(hunt *state)
{
	g_clear_pointer(&state->found, elf_file_free);
	g_clear_pointer(&state->absent, g_ptr_array_unref);
	g_clear_pointer(&state->rejected, g_ptr_array_unref);
}

static void note(GPtrArray *notes, const char *text)
{
	if (!g_ptr_array_find_with_equal_func(notes, text, g_str_equal, NULL))
		g_ptr_array_add(notes, g_strndup(text, strcspn(text, "\n")));
}

void hunt_reject(hunt *state, const char *why)
{
	g_autofree char *text = g_strdup_printf("%s %s", elf_file_path(state->found), why);
	log_verbose("%s", text);
	note(state->rejected, text);
	g_clear_pointer(&state->found, elf_file_free);
}

bool file_has_code(const elf_file *file)
{
	for (unsigned i = 0; i < elf_file_section_count(file); i++) {
		const struct elf_section *section = elf_file_section(file, i);
		if (section && section->flags & SHF_EXECINSTR && section->size)
			return section->type != SHT_NOBITS;
	}
	return true;
}

static bool try_path(hunt *state, const char *path)
{
	if (access(path, F_OK) && errno != EACCES) {
		note(state->absent, path);
		return false;
	}
	g_autoptr(GError) failure = NULL;
	state->found = image_file_open(path, &failure);
	if (!state->found) {
		note(state->rejected, failure->message);
		return false;
	}
	const char *build_id = elf_file_build_id(state->found);
	if (state->build_id && g_strcmp0(build_id, state->build_id)) {
		g_autofree char *why =
			g_strdup_printf("is another build (%s)", build_id ? build_id : "no ID");
		hunt_reject(state, why);
	} else if (state->need == HUNT_DWARF && !elf_file_has_dwarf(state->found)) {
		hunt_reject(state, "has no DWARF");
	} else if (state->need == HUNT_CODE && !file_has_code(state->found)) {
		hunt_reject(state, "holds only debug info");
	}
	return state->found;
}

bool hunt_try(hunt *state, const char *root, const char *format, ...)
{
	if (state->found)
		return true;
	va_list args;
	va_start(args, format);
	g_autofree char *inside = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *path = root_reach(root, inside);
	return try_path(state, path);
}

bool hunt_try_links(hunt *state, const char *root)
{
	if (!build_id_is_valid(state->build_id))
		return state->found;
	return hunt_try(state, root, "/usr/lib/debug/.build-id/%.2s/%s%s", state->build_id,
			state->build_id + 2, state->need == HUNT_CODE ? "" : ".debug");
}

bool hunt_try_cache(hunt *state)
{
	static const char *const names[] = { "elf", "vdso", "debug" };
	for (size_t i = 0; !state->found && state->build_id && i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = entry_find_file(state->build_id, names[i]);
		if (path)
			try_path(state, path);
	}
	return state->found;
}

bool hunt_try_servers(hunt *state)
{
	if (state->found || !state->build_id || state->search->local_only || !fetch_is_enabled())
		return state->found;
	g_autoptr(GError) failure = NULL;
	g_autofree char *path =
		fetch_file(state->need == HUNT_CODE ? FETCH_EXECUTABLE : FETCH_DEBUG,
			   state->build_id, NULL, &failure);
	if (path)
		return try_path(state, path);
	g_ptr_array_add(state->rejected, g_strdup_printf("debuginfod: %s", failure->message));
	return false;
}

void hunt_explain(const hunt *state, GError **error)
{
	for (guint i = 0; i < state->rejected->len; i++)
		error_hint(error, "%s", (const char *)state->rejected->pdata[i]);
	for (guint i = 0; i < state->absent->len; i++)
		error_hint(error, "%s %s", i ? "          " : "Looked for",
			   (const char *)state->absent->pdata[i]);
}
