/* What the running kernel says about itself and its modules in /proc and /sys. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct loaded_module {
	char *name;
	uint64_t address; /* Of its text; 0 if the kernel hides it. */
	uint64_t size;	  /* Of all its memory, which need not be in one piece. */
};

/* Of @module, or of the kernel for NULL, in lower-case hex. NULL if it is absent or has none. */
char *running_kernel_build_id(const char *module);
/* False for a module that is built in. In both functions, '-' in @module stands for '_'. */
bool running_kernel_has_module(const char *module);
/* Where a section of @module is loaded; 0 if the kernel does not tell. */
uint64_t running_kernel_section_address(const char *module, const char *section);

/* An array of struct loaded_module; empty if the kernel has no modules. */
GArray *running_kernel_modules(GError **error);
/* The same from the text of /proc/modules. */
GArray *running_kernel_parse_modules(const char *text);
