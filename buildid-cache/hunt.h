/* Inside the file search: tries places for one build, and remembers them for the error. */
#pragma once

#include "buildid-cache/debuginfod.h"
#include "buildid-cache/image.h"

enum hunt_need {
	HUNT_ANY,
	HUNT_DWARF,
	HUNT_CODE,
};

typedef struct hunt {
	const struct search *search;
	const char *build_id; /* Borrowed. NULL takes any build. */
	enum hunt_need need;
	elf_file *found;     /* Once it is set, nothing more is tried. */
	GPtrArray *absent;   /* Paths. */
	GPtrArray *rejected; /* Sentences. */
} hunt;

hunt hunt_start(const struct search *search, const char *build_id, enum hunt_need need);
void hunt_clear(hunt *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hunt, hunt_clear)

/* Each returns whether the hunt has found its file. @root may be NULL. */
bool hunt_try(hunt *state, const char *root, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The .build-id links of the debug tree under @root. */
bool hunt_try_links(hunt *state, const char *root);
bool hunt_try_cache(hunt *state);
bool hunt_try_servers(hunt *state);
/* Drops the file that was found, for the reason @why. */
void hunt_reject(hunt *state, const char *why);
/* Adds the places tried to @error. */
void hunt_explain(const hunt *state, GError **error);

/* False for a separate debug file, whose instructions were left out. */
bool file_has_code(const elf_file *file);
/*
 * Sets `debug` and `shared`, or `no_debug`. @state, a HUNT_DWARF, may have tried places of its own;
 * this adds the ones that any file has.
 */
void image_attach_debug(image *found, hunt *state);
/* The release to look for modules of, and the root that holds them ("" for this machine's). */
bool kernel_choose_release(const struct search *search, char **release, char **root,
			   GError **error);
/* The image of the module in @file, which it takes. @path is where it is installed, if known. */
image *module_image_new(const struct search *search, elf_file *file, const char *path);
/* The real path, inside @root, of the library that the loader would take for @name. */
char *library_find(const char *root, const char *library_path, const char *name, GError **error);
/* "libc" fits the @file libc.so.6, and so do "libc.so" and the whole name. */
bool library_name_fits(const char *name, const char *file);
/* The real path that @name leads to for @process, inside its root, or for kp if that is 0; or NULL.
 */
char *program_path(pid_t process, const char *name);
