/*
 * Links that put one program on thousands of places in one system call, with no event in tracefs.
 *
 * They cannot take every site. The kernel's ones work through ftrace, so they see only a function's
 * entry and return, and only the registers that carry arguments and results. A program's one is in
 * every process or in one alone, and does not follow children.
 */
#pragma once

#include "bpf/attached.h"

/* The kernel's enum bpf_attach_type, which Debian 12's headers have only in part. */
enum link_type {
	LINK_KPROBE_MULTI = 42,
	LINK_UPROBE_MULTI = 48,
	LINK_KPROBE_SESSION = 56,
};

/* Asks the running kernel. */
bool links_have_type(enum link_type type);

/*
 * Attaches @program at the places of @attached, which is no event, and appends the descriptors of
 * the links to @descriptors (int). A site that the kernel refuses is added to @refused.
 */
bool links_attach(const struct attachment *attached, int program, GArray *descriptors,
		  GPtrArray *refused, GError **error);

/* The hits that a link to kernel functions had no room to follow. Known from Linux 6.7. */
uint64_t links_count_missed(int descriptor);
