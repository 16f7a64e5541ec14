/* Finds and opens the files of a kernel, a module or a program. */
#pragma once

#include <sys/types.h>

#include "elf/file.h"

/* Where to look. All zeros is this machine. */
struct search {
	const char *symfs;   /* --symfs: a folder laid out like a root file system. */
	const char *vmlinux; /* -k */
	const char *source;  /* -s */
	pid_t target_pid;    /* --target-ns */
	bool local_only;     /* Do not ask debuginfod. */
};

enum image_kind {
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_PROGRAM, /* Also a shared library. */
};

typedef struct image {
	enum image_kind kind;
	/*
	 * The file with the instructions. NULL only for the running kernel without a vmlinux, and
	 * for a loaded module without a file.
	 */
	elf_file *code;
	elf_file *debug;  /* The file with DWARF: @code itself, another, or NULL. */
	elf_file *shared; /* The dwz file that @debug refers to, for dwarf_setalt(); or NULL. */
	GError *no_debug; /* If @debug is NULL: why. Show it through image_need_debug(). */
	char *build_id;	  /* NULL if unknown. */
	char *path;	  /* To show. For a program, the real path as its own processes see it. */
	char *open_path;  /* Programs: the absolute path that reaches it from here, for tracefs. */
	char *root;	  /* Programs in a container: "/proc/PID/root". Otherwise NULL. */
	char *module;	  /* Modules: the name in the kernel. */
	bool running;	  /* This very build is the running kernel, or is loaded into it. */
	char *release;	  /* Read it with image_release(). */
} image;

/*
 * elf_file_open(), but a lack of memory is fatal, as it is in g_malloc(). The file would otherwise
 * pass for damaged, and kp would go on without it.
 */
elf_file *image_file_open(const char *path, GError **error);

/* A new image that owns @code, which may be NULL. */
image *image_new(enum image_kind kind, elf_file *code);
void image_free(image *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(image, image_free)

/* Fails without debug info, saying where kp looked and which package to install. */
bool image_need_debug(const image *found, GError **error);
/* The `uname -r` of a kernel, or the one that a module was built for. NULL if unknown. */
const char *image_release(image *found);

/*
 * Missing debug info is no failure for any of these: see `no_debug`.
 *
 * The kernel is -k's file; else under --symfs the running kernel if it is there, or the only one
 * that is; else the running kernel. Check `running` before changing the live kernel.
 */
image *image_find_kernel(const struct search *search, GError **error);
/* A recorded kernel; fails without a vmlinux. Either of @release and @build_id may be NULL. */
image *image_find_kernel_build(const struct search *search, const char *release,
			       const char *build_id, GError **error);
/* @name is `btrfs`, `btrfs.ko` or a path. A built-in module fails with ERROR_EXISTS. */
image *image_find_module(const struct search *search, const char *name, GError **error);
/* The names that it would find, which may be none. The array frees them. */
GPtrArray *image_list_modules(const struct search *search);
/* @name is a path, a command on PATH, or a library (`libc`, `libc.so.6`). Nothing is executed. */
image *image_find_program(const struct search *search, const char *name, GError **error);
/*
 * A recorded program or module: the file with @build_id at @path, in the cache, among the debug
 * files or from debuginfod. Either may be NULL. If only another build is at @path, fails with
 * ERROR_BAD_DATA. When just a debug file is left, `code` is that file and holds no instructions.
 */
image *image_find_build(const struct search *search, const char *path, const char *build_id,
			GError **error);

/*
 * A readable path for the source file that DWARF calls @file in a unit compiled in @directory
 * (which may be NULL). The error names the places tried.
 */
char *image_find_source(image *found, const struct search *search, const char *file,
			const char *directory, GError **error);
