/* The process in which a user's hooks run, and the messages between it and kp. */
#pragma once

#include <stdint.h>

#include "record/hook_options.h"

enum {
	HOOK_REPLY_BYTES = 1024
};

struct hook_call {
	bool is_end;
	uint64_t samples, lost;
};

/*
 * Loads the shared object @library and answers on @socket with a string, which is empty unless
 * that failed. Then answers each struct hook_call likewise, until the socket is closed.
 */
G_GNUC_NORETURN void hook_host_run(int socket, const char *library,
				   const struct hook_options *options);
