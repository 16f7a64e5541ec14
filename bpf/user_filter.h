/* A user's BPF filter, written against <kp/filter.h>. bpf/programs.h runs it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct user_filter user_filter;

/* Compiles @path unless it is an object, and loads it into the kernel. */
user_filter *user_filter_load(const char *path, GError **error);
void user_filter_free(user_filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(user_filter, user_filter_free)

/* The names of the arguments that it reads, by slot. */
const GPtrArray *user_filter_arguments(const user_filter *filter);
bool user_filter_wants_string(const user_filter *filter, guint slot);
int user_filter_program_fd(const user_filter *filter);
/* Negative if it has no such map. */
int user_filter_map_fd(const user_filter *filter, const char *name);
/* A writable global of @size bytes, or NULL. It stays mapped until the process ends. */
void *user_filter_variable(const user_filter *filter, const char *name, size_t size);
