/* The system calls or functions whose failures are asked about. */
#pragma once

#include "trace/why/atlas.h"

#define SYSCALL_PREFIX "__x64_sys_"
#define RESULT_FIELD "kp_result"

enum result_kind {
	RESULT_INT,
	RESULT_LONG,
	RESULT_POINTER,
	RESULT_BOOLEAN,
};

struct root {
	char *name; /* As it is shown. */
	bool is_syscall;
	bool has_copies; /* Inlined ones, whose results no probe sees. */
	enum result_kind kind;
	target *opened;
	GArray *entries; /* The link-time addresses (uint64_t) of its bodies. */
	char *probe;	 /* Gives the arguments and, as RESULT_FIELD, the result. */
};

/* In the kernel, a system call is preferred to a function of the same name. */
struct root *root_new(target *opened, const char *name, GError **error);
void root_free(struct root *asked);

/* The name of the system call @number; NULL if the kernel's file does not tell. */
const char *syscall_name(target *kernel, uint64_t number);
/* Whether the returned register @raw is a failure. Then *@number is the value with its sign. */
bool root_has_failed(const struct root *asked, uint64_t raw, int64_t *number);
