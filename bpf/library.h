/* libbpf on kp's terms: whether BPF can be used at all, and its messages as part of an error. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <glib.h>
#include <stdbool.h>

#include "base/embedded.h"

#define LIBRARY_PROGRAMS "programs.o"
/* With this set in the environment, kp behaves as on a kernel without BPF. */
#define NO_BPF_VARIABLE "KP_NO_BPF"

/* kp's BPF programs, unless it was built without them, and the headers of include/kp. */
extern const struct embedded_file library_files[];

/* If not, the error names the build feature, kernel option or capability that is missing. */
bool library_check_available(GError **error);

/* From now on libbpf's warnings are kept. Those kept so far are dropped. */
void library_listen(void);
/* Adds them to @error: all with -v, or else the last few. Returns false. */
bool library_hint(GError **error);
/* Whether they hold @text. */
bool library_said(const char *text);

/* What the global data section @name will be loaded with, to be changed; or NULL. */
void *library_section(const struct bpf_object *object, const char *name, size_t *size);
/* Once loaded: the section as the programs see it, for munmap(); or NULL. */
void *library_map_section(const struct bpf_object *object, const char *name, size_t *size);
/* Has the program @name loaded with @object. */
void library_use_program(const struct bpf_object *object, const char *name);
/* Whether the user has chosen to do without BPF. */
bool library_is_turned_off(void);
