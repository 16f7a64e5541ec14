/* Compiles a user's C, with kp's own headers at hand whether or not they are installed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	USER_CODE_MOST_BYTES = 64 << 20
};

enum compiler_product {
	COMPILE_FILTER, /* A BPF object, by $CLANG or clang. */
	COMPILE_HOOK,	/* A shared object, by $CC, cc or clang. */
};

/*
 * The ELF file @path as it is, or else what it compiles to; @was_compiled says which, and may be
 * NULL. The compiler's messages go to stderr. From here on signals are held: see events/signals.h.
 */
GBytes *compiler_get_object(const char *path, enum compiler_product product, bool *was_compiled,
			    GError **error);
/* The words of the compiler's command, or an error that says how to get one. */
char **compiler_find(enum compiler_product product, GError **error);
/* Whether libbpf's headers, which <kp/filter.h> includes, are installed. */
bool compiler_check_headers(GError **error);
