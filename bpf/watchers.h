/* Loads the programs of bpf/kernel/watch.h for one session. Only descriptors hold them. */
#pragma once

#include "bpf/watch_layout.h"
#include "events/session.h"

struct watcher_request {
	unsigned length;
	bool is_user;
	const char *cgroup; /* Or NULL. */
};

typedef struct watchers watchers;

/* One for each struct watcher_request of @requests. @output is open on every CPU. */
watchers *watchers_new(const struct session *session, const GArray *requests,
		       const struct event *output, GError **error);
void watchers_free(watchers *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(watchers, watchers_free)

/* Has the breakpoint @fd run the program of @watch. False sets errno. */
bool watchers_attach(const watchers *loaded, unsigned watch, int fd);
/* They send nothing until they are on. */
void watchers_switch(const watchers *loaded, bool is_on);
uint64_t watchers_count_runs(const watchers *loaded, unsigned watch);

bool watchers_read_kernel(const watchers *loaded, uint64_t address, unsigned length,
			  uint64_t *bytes);
/* The next write takes @start along. NULL removes it. */
void watchers_set_start(const watchers *loaded, struct watch_start_key key,
			const struct watch_start *start);
